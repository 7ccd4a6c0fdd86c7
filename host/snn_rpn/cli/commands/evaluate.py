"""`snn-rpn evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from snn_rpn.cli.options.recording import parse_origin_us
from snn_rpn.cli.options.scoring import ignore_above_option, overlaps_option
from snn_rpn.output import keep_apart
from snn_rpn.support.text_table import text_table
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError

if TYPE_CHECKING:
    from snn_rpn_model.spec.formats import Boxes


@click.command("evaluate")
@click.argument("boxes_path", metavar="BOXES", type=Path)
@click.argument("labels_path", metavar="LABELS", type=Path)
@overlaps_option
@ignore_above_option
@click.option("--frame-ms", type=float, help="Frame period, for labels stamped in time.  [default: the boxes' own]")
@click.option(
    "--origin-us", type=parse_origin_us, metavar="N", help="Start of frame 1, likewise.  [default: the boxes' own]"
)
@click.option("--curves", "curves_path", type=Path, metavar="FILE.csv", help="Write curves over overlap and score.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
def command(
    boxes_path: Path,
    labels_path: Path,
    overlaps: tuple[float, ...],
    ignore_above: int,
    frame_ms: float | None,
    origin_us: int | None,
    curves_path: Path | None,
    as_json: bool,
) -> None:
    """Precision, recall and F1, by IoU and by fitness score.

    LABELS holds MOTChallenge rows, NUS/NTU key frames or a Prophesee array.
    """
    from snn_rpn.boxes_file import read_boxes
    from snn_rpn.evaluation import curve_rows, score_rows, write_rows
    from snn_rpn.labels import read_labels

    keep_apart([curves_path], [boxes_path, labels_path])
    boxes = read_boxes(boxes_path)
    frame_us = None if frame_ms is None else Config(frame_ms=frame_ms).frame_us
    labels = read_labels(labels_path, *_clock(boxes, frame_us, origin_us))
    if labels["ignore"].all():
        raise UserError(f"{labels_path} has no labels to score against")
    ours, theirs = boxes["frame"], labels["frame"]
    if len(boxes) and (ours.max() < theirs.min() or theirs.max() < ours.min()):
        spans = f"the boxes are in frames {ours.min()} to {ours.max()}, the labels in {theirs.min()} to {theirs.max()}"
        click.echo(f"Warning: {spans}; are they from one recording, on one clock?", err=True)

    rows = score_rows(boxes, labels, overlaps, ignore_above)
    if curves_path:
        write_rows(curves_path, curve_rows(boxes, labels, ignore_above))
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    else:
        shares = ("precision", "recall", "f1")
        cells = [[f"{value:.3f}" if name in shares else str(value) for name, value in row.items()] for row in rows]
        click.echo(text_table([list(rows[0]), *cells]))


def _clock(boxes: "Boxes", frame_us: int | None, origin_us: int | None) -> tuple[int | None, int | None]:
    """The frame period and the start of frame 1. The boxes show them, unless their file has no times."""
    if not len(boxes):
        return frame_us, origin_us or 0
    if not boxes["t_us"].any():
        return frame_us, origin_us
    first, last = boxes[boxes["frame"].argmin()], boxes[boxes["frame"].argmax()]
    if last["frame"] > first["frame"]:
        own_us = round((last["t_us"] - first["t_us"]) / (last["frame"] - first["frame"]))
        if frame_us not in (None, own_us):
            raise UserError(f"--frame-ms does not fit the boxes, whose frames are {own_us / 1000:g} ms apart")
        frame_us = own_us if own_us > 0 else None
    own_origin_us = int(first["t_us"] - (first["frame"] - 1) * (frame_us or 0))
    if frame_us and origin_us not in (None, own_origin_us):
        raise UserError(f"--origin-us does not fit the boxes, whose frame 1 starts at {own_origin_us} µs")
    return frame_us, own_origin_us
