"""`snn-rpn dataset`."""

from pathlib import Path

import click

from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.options.config import config_options
from snn_rpn.cli.options.recording import boxes_option, origin_option, recording_options
from snn_rpn.recordings.reading import Reading
from snn_rpn.support.patches import PADDING, PATCH_PX


def _size(text: str) -> tuple[int, int]:
    width, has_two, height = text.lower().partition("x")
    try:
        return int(width), int(height if has_two else width)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not N or WIDTHxHEIGHT, such as 64 or 32x64") from None


@click.command("dataset")
@click.argument("path", metavar="REC", type=Path)
@click.option("-o", "--output", type=Path, required=True, metavar="FOLDER", help="A new or empty folder.")
@click.option("--format", "layout", type=click.Choice(["coco", "yolo", "patches"]), default="coco", show_default=True)
@boxes_option
@click.option(
    "--padding",
    type=float,
    metavar="SHARE",
    help=f"Of a box's size, added on each side.  [default: {PADDING} for patches, or else 0]",
)
@click.option("--size", type=_size, metavar="N|WxH", help=f"Of a patch.  [default: {PATCH_PX}]")
@click.option("--every", type=click.IntRange(1), default=1, metavar="N", help="Keep one in N of the frames with a box.")
@origin_option
@config_options
@recording_options
def command(
    path: Path,
    output: Path,
    layout: str,
    boxes_path: Path | None,
    padding: float | None,
    size: tuple[int, int] | None,
    every: int,
    origin_us: int | None,
    choice: ConfigChoice,
    reading: Reading,
) -> None:
    """Pictures and boxes for a classifier: COCO, YOLO or patches."""
    from snn_rpn.boxes_file import read_boxes
    from snn_rpn.classifier import write_dataset

    boxes = read_boxes(boxes_path, fractions=True) if boxes_path else None
    recording, config = choice.timed_as(boxes).open(path, reading)
    written = write_dataset(
        recording, config, output, boxes, format=layout, padding=padding, size=size, every=every, origin_us=origin_us
    )
    print(f"{written.boxes:,} boxes in {written.frames:,} frames: {output}")
