"""`snn-rpn evaluate`."""

import json
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from snn_rpn.cli.options.recording import parse_origin_us
from snn_rpn.cli.options.scoring import ignore_above_option, overlaps_option
from snn_rpn.output import keep_apart, require_suffix
from snn_rpn.support.text_table import text_table
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError

if TYPE_CHECKING:
    from snn_rpn.support.by_frame import ByFrame


def _frame_range(text: str) -> tuple[float, float]:
    if not (match := re.fullmatch(r"(\d{0,18})[-:,](\d{0,18})", text.replace(" ", ""))):
        raise click.BadParameter(f"{text!r} is not FIRST-LAST, such as 100-250, or 100- for the rest")
    first, last = int(match[1] or 1), int(match[2]) if match[2] else math.inf
    if first > last:
        raise click.BadParameter(f"{text!r} ends before it starts")
    return first, last


@click.command("evaluate")
@click.argument("boxes_path", metavar="BOXES", type=Path)
@click.argument("labels_path", metavar="LABELS", type=Path)
@overlaps_option
@ignore_above_option
@click.option("--frames", type=_frame_range, metavar="FIRST-LAST", help="Score only these frames, both ends included.")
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
    frames: tuple[float, float] | None,
    frame_ms: float | None,
    origin_us: int | None,
    curves_path: Path | None,
    as_json: bool,
) -> None:
    """Precision, recall and F1; with ids, HOTA, IDF1 and id switches.

    LABELS holds MOTChallenge rows, NUS/NTU key frames or a Prophesee array.
    """
    from snn_rpn.boxes_file import read_box_blocks
    from snn_rpn.evaluation import curve_rows, write_rows
    from snn_rpn.evaluation.coverage import coverage_warning
    from snn_rpn.evaluation.everything import SCORED_BOX, score_everything
    from snn_rpn.labels import read_label_blocks
    from snn_rpn.support.by_frame import ByFrame
    from snn_rpn_model.spec.formats import LABEL

    keep_apart([curves_path], [boxes_path, labels_path])
    require_suffix(curves_path, ".csv")
    boxes = ByFrame(read_box_blocks(boxes_path, SCORED_BOX), SCORED_BOX)
    frame_us, origin_us = _clock(boxes, None if frame_ms is None else Config(frame_ms=frame_ms).frame_us, origin_us)
    labels = ByFrame(read_label_blocks(labels_path, frame_us, origin_us), LABEL)
    if frames:
        boxes, labels = boxes.part(*frames), labels.part(*frames)
    if all(block["ignore"].all() for block in labels):
        raise UserError(f"{labels_path} has no labels to score against{' in those --frames' if frames else ''}")

    rows, tracks, fault = score_everything(boxes, labels, overlaps, ignore_above)
    if curves_path:
        write_rows(curves_path, curve_rows(boxes, labels, ignore_above))
    if warning := coverage_warning(boxes.frames, labels.frames, frame_us):
        click.echo(f"Warning: {warning}", err=True)
    if as_json:
        click.echo(json.dumps([*rows, tracks.row()] if tracks else rows, indent=2))
    else:
        shares = ("precision", "recall", "f1")
        cells = [[f"{value:.3f}" if name in shares else str(value) for name, value in row.items()] for row in rows]
        click.echo(text_table([list(rows[0]), *cells]))
        if tracks:
            figures = [f"{share:.3f}" for share in (tracks.hota, tracks.deta, tracks.assa, tracks.idf1)]
            headings = ["HOTA", "DetA", "AssA", "IDF1", "id switches"]
            click.echo("\n" + text_table([headings, [*figures, str(tracks.id_switches)]]))
    if fault and _has_ids(boxes, "id") and _has_ids(labels, "track"):
        click.echo(f"Warning: tracks are not scored, since {fault}", err=True)
    elif fault and not as_json:
        click.echo(f"Tracks are not scored, since {fault}.")


def _has_ids(rows: "ByFrame", field: str) -> bool:
    return any((block[field] >= 0).any() for block in rows)


def _clock(boxes: "ByFrame", frame_us: int | None, origin_us: int | None) -> tuple[int | None, int | None]:
    """The frame period and the start of frame 1. The boxes show them, unless their file has no times."""
    if not len(boxes):
        return frame_us, origin_us or 0
    first, last = (boxes.between(frame, frame)[0] for frame in boxes.frames[[0, -1]])
    if not first["t_us"] and not last["t_us"]:
        return frame_us, origin_us
    if last["frame"] > first["frame"]:
        own_us = round((last["t_us"] - first["t_us"]) / (last["frame"] - first["frame"]))
        if frame_us not in (None, own_us):
            raise UserError(f"--frame-ms does not fit the boxes, whose frames are {own_us / 1000:g} ms apart")
        frame_us = own_us if own_us > 0 else None
    own_origin_us = int(first["t_us"] - (first["frame"] - 1) * (frame_us or 0))
    if frame_us and origin_us not in (None, own_origin_us):
        raise UserError(f"--origin-us does not fit the boxes, whose frame 1 starts at {own_origin_us} µs")
    return frame_us, own_origin_us
