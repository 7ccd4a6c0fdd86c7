"""`snn-rpn encode`."""

from pathlib import Path

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import config_options
from snn_rpn.cli.options.input_port import halves_option, input_option
from snn_rpn.cli.options.recording import recording_options
from snn_rpn.output import keep_apart, require_suffix, whole_file
from snn_rpn.recordings.reading import Reading
from snn_rpn_model.spec.errors import UserError

HEX_SUFFIXES = (".mem", ".hex", ".txt")


@click.command("encode")
@click.argument("path", metavar="REC", type=Path)
@click.option("-o", "--output", type=Path, required=True, metavar="FILE", help="Words as bytes, or as hex for .mem.")
@input_option
@halves_option
@config_options
@recording_options
def command(path: Path, output: Path, input_format: str, halves: str, choice: ConfigChoice, reading: Reading) -> None:
    """Turn a recording into the input words of an exported IP.

    The file has no header. It holds little-endian words for a DMA engine or, if its name ends in .mem, .hex or .txt, a
    word a line for $readmemh. Give the export's config.toml as --config.
    """
    from snn_rpn.recordings.ip_words import IpWords
    from snn_rpn_model.spec.axi import InputPort

    port = InputPort(input_format, halves == "legacy")
    if reading.view_parameters:
        raise UserError("the IP itself applies --bin, --roi, --mask and the flips; give them to `export`")
    keep_apart([output], [path, choice.path])
    require_suffix(output, ".bin", *HEX_SUFFIXES)
    recording, config = choice.open(path, reading)
    words, count, as_hex = IpWords(recording, port, config.frame_us), 0, output.suffix.lower() in HEX_SUFFIXES
    with whole_file(output) as draft, draft.open("wb") as file:
        for chunk in filter(len, words):
            file.write(chunk.byteswap().data.hex("\n", chunk.itemsize).encode() + b"\n" if as_hex else chunk.data)
            count += len(chunk)
    click.echo(f"Wrote {count:,} words of {port.words.bits} bits. Frame 1 starts at {words.origin_us} µs.", err=True)
    if words.origin_to_write is not None:
        click.echo(f"For the frames of `detect`, first write {words.origin_to_write} to origin_us.", err=True)
