"""Section II-D of the paper: precision, recall and F1 of boxes against labels, by IoU or by fitness score."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from snn_rpn.evaluation.pairs import Pairs, pairs_in_blocks
from snn_rpn.output import text_file
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Boxes, Labels

METRICS = ("iou", "fitness")
CURVE_OVERLAPS = [step / 20 for step in range(1, 20)]

Row = dict[str, Any]


@dataclass(frozen=True)
class Score:
    hits: int
    proposed: int  # boxes, less the unmatched ones in regions to ignore
    labelled: int

    @property
    def precision(self) -> float:
        return self.hits / max(self.proposed, 1)

    @property
    def recall(self) -> float:
        return self.hits / max(self.labelled, 1)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(self.proposed + self.labelled, 1)

    def row(self) -> Row:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1} | asdict(self)


def score(boxes: Boxes, labels: Labels, overlap: float = 0.5, metric: str = "iou", ignore_above: float = 0) -> Score:
    """A box is a hit if its overlap with a label of its frame is above `overlap`. Matches are one to one.

    An unmatched box is not counted if its centre is above the row `ignore_above`, or if an `ignore` label holds
    more than half of it or would have matched it.
    """
    return scores(boxes, labels, [overlap], metric, ignore_above)[0]


def scores(
    boxes: Boxes, labels: Labels, overlaps: Iterable[float], metric: str = "iou", ignore_above: float = 0
) -> list[Score]:
    """The `score` at each of several overlaps."""
    if metric not in METRICS:
        raise UserError(f"metric = {metric!r} is not one of {', '.join(METRICS)}")
    return _scores(boxes, labels, [(metric, overlap) for overlap in overlaps], ignore_above)


def score_rows(boxes: Boxes, labels: Labels, overlaps: Sequence[float], ignore_above: float = 0) -> list[Row]:
    """The scores by both metrics, as a table."""
    rules = [(metric, overlap) for metric in METRICS for overlap in overlaps]
    return [
        {"metric": metric, "overlap": overlap} | result.row()
        for (metric, overlap), result in zip(rules, _scores(boxes, labels, rules, ignore_above), strict=True)
    ]


def curve_rows(boxes: Boxes, labels: Labels, ignore_above: float = 0) -> list[Row]:
    """The scores at every overlap, as the boxes of least confidence are left out, a tenth at a time."""
    ranked = np.sort(boxes["score"]) if len(boxes) else np.zeros(1)
    return [
        {"min_score": least} | row
        for least in np.unique(ranked[np.arange(10) * len(ranked) // 10]).tolist()
        for row in score_rows(boxes[boxes["score"] >= least], labels, CURVE_OVERLAPS, ignore_above)
    ]


def write_rows(path: Path, rows: list[Row]) -> None:
    with text_file(path) as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _scores(boxes: Boxes, labels: Labels, rules: list[tuple[str, float]], ignore_above: float) -> list[Score]:
    """For each metric and overlap."""
    for _, overlap in rules:
        if not 0 <= overlap < 1:
            raise UserError(f"overlap = {overlap} is outside its range, 0 to just under 1")
    totals = np.zeros((len(rules), 2), int)
    for pairs in pairs_in_blocks(boxes, labels):
        for total, (metric, overlap) in zip(totals, rules, strict=True):
            total += _hits_and_proposed(pairs, getattr(pairs, metric) > overlap, ignore_above)
    return [Score(hits, proposed, int((~labels["ignore"]).sum())) for hits, proposed in totals.tolist()]


def _hits_and_proposed(pairs: Pairs, close: NDArray, ignore_above: float) -> tuple[int, int]:
    box, label, counted = pairs.box, pairs.label, pairs.always_count(close, ignore_above)
    close &= ~pairs.labels["ignore"][label]
    hits = _most_matches(box[close], label[close])
    # Boxes that count anyway get the first pick of the labels, so that the order of the rows has no effect.
    close &= counted[box]
    excusable_hits = hits - _most_matches(box[close], label[close])
    return hits, int(counted.sum()) + excusable_hits


def _most_matches(box: NDArray, label: NDArray) -> int:
    if not len(box):
        return 0
    graph = csr_array((np.ones(len(box), bool), (box, label)))
    return int((maximum_bipartite_matching(graph) >= 0).sum())
