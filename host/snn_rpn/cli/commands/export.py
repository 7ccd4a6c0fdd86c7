"""`snn-rpn export`."""

from pathlib import Path

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import clustering_option, config_options
from snn_rpn.cli.options.input_port import halves_option, input_option
from snn_rpn.cli.options.recording import view_options
from snn_rpn.support.extras import needs_extra

_FIFO_HELP = "For a source that cannot wait: a FIFO that drops events when it is full, and counts them."


@click.command("export")
@config_options
@view_options
@input_option
@halves_option
@click.option("--fifo", "fifo_depth", default=0, metavar="WORDS", help=_FIFO_HELP)
@clustering_option
@click.option("--name", default="snn_rpn", show_default=True, help="The top module, and the prefix of every other.")
@click.option("-o", "--output", "folder", type=Path, required=True, metavar="DIR", help="Folder to write.")
def command(
    choice: ConfigChoice, input_format: str, halves: str, fifo_depth: int, clustering: str, name: str, folder: Path
) -> None:
    """Write the core as Verilog IP with AXI ports.

    With it come a C header, the clustering in C, a register table, a self-checking testbench, a clock constraint, and
    files for Vivado, FuseSoC and LiteX.
    """
    config = choice.config()
    with needs_extra("fpga"):
        from snn_rpn.export import InputPort, Ip, export_ip

    port = InputPort(input_format, halves == "legacy", fifo_depth)
    export_ip(Ip(config, name, port, clustering), folder, inputs=[choice.path])
    width, height = config.sensor_size
    click.echo(f"Wrote {name} for a {width}x{height} sensor; see {folder / 'README.md'}", err=True)
