"""`snn-rpn render`."""

from pathlib import Path
from typing import Any

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import config_options
from snn_rpn.cli.options.places import (
    anchor_option,
    forget_option,
    ground_option,
    lines_option,
    margin_option,
    scale_option,
    zones_option,
)
from snn_rpn.cli.options.recording import boxes_option, origin_option, recording_options
from snn_rpn.output import keep_apart
from snn_rpn.recordings.reading import Reading


@click.command("render")
@click.argument("path", metavar="REC", type=Path)
@click.option("-o", "--output", type=Path, required=True, metavar="FILE", help="An .mp4, a .gif or a .png.")
@boxes_option
@click.option("--explain", is_flag=True, help="Show the spikes, the background, the neurons and what was rejected.")
@click.option("--labels", "labels_path", type=Path, metavar="FILE", help="Labels to draw beside the boxes.")
@click.option("--frame", type=click.IntRange(1), metavar="N", help="For a .png.  [default: that with most in boxes]")
@lines_option
@zones_option
@scale_option
@ground_option
@anchor_option
@margin_option
@forget_option
@origin_option
@config_options
@recording_options
def command(
    path: Path,
    output: Path,
    boxes_path: Path | None,
    explain: bool,
    labels_path: Path | None,
    frame: int | None,
    origin_us: int | None,
    choice: ConfigChoice,
    reading: Reading,
    **counting: Any,
) -> None:
    """A film or a picture of the objects, with their ids, speeds and counts."""
    from snn_rpn.boxes_file import read_boxes
    from snn_rpn.frames.given import origin_us_of
    from snn_rpn.labels import read_labels
    from snn_rpn.pictures import render

    keep_apart([output], [path, boxes_path, labels_path, choice.path])
    boxes = read_boxes(boxes_path, fractions=True) if boxes_path else None
    recording, config = choice.timed_as(boxes).open(path, reading)
    if boxes is not None:
        origin_us = origin_us_of(boxes, config.frame_us, origin_us)
    if origin_us is None:
        origin_us = recording.origin_us(config.frame_us)
    labels = read_labels(labels_path, config.frame_us, origin_us) if labels_path else None
    render(recording, config, output, labels, origin_us, frame, boxes=boxes, explain=explain, **counting)
