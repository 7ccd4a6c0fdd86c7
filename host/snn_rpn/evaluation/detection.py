"""Section II-D of the paper: precision, recall and F1 of boxes against labels, by IoU or by fitness score."""

import csv
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from snn_rpn.evaluation.pairs import Pairs, are_contested, pairs_in_blocks
from snn_rpn.output import text_file
from snn_rpn.support.by_frame import ByFrame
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


class Tally:
    """A score for each metric and overlap, over the blocks that are added."""

    def __init__(self, overlaps: Iterable[float], ignore_above: float, metrics: Sequence[str] = METRICS) -> None:
        self._rules, self._ignore_above = list(itertools.product(metrics, overlaps)), ignore_above
        for _, overlap in self._rules:
            if not 0 <= overlap < 1:
                raise UserError(f"overlap = {overlap} is outside its range, 0 to just under 1")
        self._totals, self._labelled = np.zeros((len(self._rules), 2), int), 0

    def add(self, pairs: Pairs) -> None:
        self._labelled += int((~pairs.labels["ignore"]).sum())
        for total, (metric, overlap) in zip(self._totals, self._rules, strict=True):
            total += _hits_and_proposed(pairs, getattr(pairs, metric) > overlap, self._ignore_above)

    def scores(self) -> list[Score]:
        return [Score(hits, proposed, self._labelled) for hits, proposed in self._totals.tolist()]

    def rows(self) -> list[Row]:
        return [
            {"metric": metric, "overlap": overlap} | result.row()
            for (metric, overlap), result in zip(self._rules, self.scores(), strict=True)
        ]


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
    return _tallied(boxes, labels, Tally(overlaps, ignore_above, [metric])).scores()


def score_rows(boxes: Boxes, labels: Labels, overlaps: Sequence[float], ignore_above: float = 0) -> list[Row]:
    """The scores by both metrics, as a table."""
    return _tallied(boxes, labels, Tally(overlaps, ignore_above)).rows()


def curve_rows(boxes: Boxes | ByFrame, labels: Labels | ByFrame, ignore_above: float = 0) -> list[Row]:
    """The scores at every overlap, as the boxes of least confidence are left out, a tenth at a time."""
    boxes, labels = ByFrame.of(boxes), ByFrame.of(labels)
    ranked = np.concatenate([block["score"].copy() for block in boxes] or [np.zeros(1)])
    ranked.sort()
    tallies = {least: Tally(CURVE_OVERLAPS, ignore_above) for least in ranked[np.arange(10) * len(ranked) // 10]}
    for pairs in pairs_in_blocks(boxes, labels):
        for least, tally in tallies.items():
            tally.add(pairs.keeping(pairs.boxes["score"] >= least))
    return [{"min_score": float(least)} | row for least, tally in tallies.items() for row in tally.rows()]


def write_rows(path: Path, rows: list[Row]) -> None:
    with text_file(path) as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _tallied(boxes: Boxes, labels: Labels, tally: Tally) -> Tally:
    for pairs in pairs_in_blocks(ByFrame.of(boxes), ByFrame.of(labels)):
        tally.add(pairs)
    return tally


def _hits_and_proposed(pairs: Pairs, is_close: NDArray, ignore_above: float) -> tuple[int, int]:
    counted = pairs.always_count(is_close, ignore_above)
    close = np.flatnonzero(is_close & ~pairs.is_ignored)
    box, label = pairs.box[close], pairs.label[close]
    hits, counts = _most_matches(box, label), counted[box]
    # Boxes that count anyway get the first pick of the labels, so that the order of the rows has no effect.
    excusable_hits = 0 if counts.all() else hits - _most_matches(box[counts], label[counts])
    return hits, int(counted.sum()) + excusable_hits


def _most_matches(box: NDArray, label: NDArray) -> int:
    """`box` is in order."""
    contested = are_contested(box, label)
    box, label, plain = box[contested], label[contested], len(box) - int(contested.sum())
    if not len(box):
        return plain
    starts = np.append(np.flatnonzero(np.diff(box, prepend=-1)), len(box))
    graph = csr_array((np.ones(len(box), bool), label, starts))
    return plain + int((maximum_bipartite_matching(graph) >= 0).sum())
