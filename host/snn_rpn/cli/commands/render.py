"""`snn-rpn render`."""

from pathlib import Path

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import config_options
from snn_rpn.cli.options.recording import origin_option, recording_options
from snn_rpn.output import keep_apart
from snn_rpn.recordings.reading import Reading


@click.command("render")
@click.argument("path", metavar="REC", type=Path)
@click.option("-o", "--output", type=Path, required=True, metavar="FILE", help="An .mp4, a .gif or a .png.")
@click.option("--labels", "labels_path", type=Path, metavar="FILE", help="Labels to draw beside the boxes.")
@click.option("--frame", type=click.IntRange(1), metavar="N", help="For a .png.  [default: that with most in boxes]")
@origin_option
@config_options
@recording_options
def command(
    path: Path,
    output: Path,
    labels_path: Path | None,
    frame: int | None,
    origin_us: int | None,
    choice: ConfigChoice,
    reading: Reading,
) -> None:
    """Input events beside the denoised spikes and their boxes."""
    from snn_rpn.labels import read_labels
    from snn_rpn.pictures import render
    from snn_rpn.support.progress import chunks_with_progress

    keep_apart([output], [path, labels_path, choice.path])
    recording, config = choice.open(path, reading)
    if origin_us is None:
        origin_us = recording.origin_us(config.frame_us)
    labels = recording.view.place(read_labels(labels_path, config.frame_us, origin_us)) if labels_path else None
    render(chunks_with_progress(recording), config, output, labels, origin_us, frame)
