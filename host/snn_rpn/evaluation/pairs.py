"""The boxes and labels that meet, a few frames at a time, so that a crowd's memory does not grow with its frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from snn_rpn.support.by_frame import ByFrame, spans
from snn_rpn_model.records import select_records
from snn_rpn_model.spec.formats import Boxes, Labels

BLOCK_PAIRS = 2**19  # that could meet, beyond those of one frame
ROUNDING = 1e-12
FRAME_PX = 2**33  # wider than any frame's boxes and labels, so that frames can lie side by side on one axis


@dataclass(frozen=True)
class Pairs:
    """Whole frames, in order. A pair is the indices of a box and a label that meet, and the area that they share."""

    boxes: Boxes
    labels: Labels
    box: NDArray
    label: NDArray
    common: NDArray

    @cached_property
    def iou(self) -> NDArray:
        return self.common / (_area(self.boxes)[self.box] + _area(self.labels)[self.label] - self.common)

    @cached_property
    def fitness(self) -> NDArray:
        return self.common / _area(self.labels)[self.label]

    @cached_property
    def is_ignored(self) -> NDArray[np.bool_]:
        return self.labels["ignore"][self.label]

    @cached_property
    def frame(self) -> NDArray:
        return self.boxes["frame"][self.box]

    def keeping(self, boxes: NDArray[np.bool_], labels: NDArray[np.bool_] | None = None) -> "Pairs":
        """With only those boxes, and those labels or all."""
        labels = np.ones(len(self.labels), bool) if labels is None else labels
        if boxes.all() and labels.all():
            return self
        kept = boxes[self.box] & labels[self.label]
        box, label = np.cumsum(boxes)[self.box[kept]] - 1, np.cumsum(labels)[self.label[kept]] - 1
        rows = select_records(self.boxes, boxes), select_records(self.labels, labels)
        return Pairs(*rows, box, label, self.common[kept])

    def always_count(self, is_close: NDArray, ignore_above: float) -> NDArray[np.bool_]:
        """For each box: whether it is false if it has no match."""
        counts = (self.boxes["y"] + self.boxes["h"] / 2 >= ignore_above) | (ignore_above <= 0)
        if self.is_ignored.any():
            is_held = self.common > _area(self.boxes)[self.box] / 2
            counts[self.box[self.is_ignored & (is_close | is_held)]] = False
        return counts

    def contested_frames(self, chosen: NDArray) -> NDArray:
        """Those in which two of the chosen pairs share a box or a label."""
        return np.unique(self.frame[chosen][are_contested(self.box[chosen], self.label[chosen])])

    def of_frame(self, frame: int) -> slice:
        return _rows_of(self.frame, frame)

    def best_in_frame(self, frame: int, weights: NDArray) -> NDArray[np.bool_]:
        """For each of a frame's pairs: whether it is in the heaviest matching. Ties fall as in TrackEval."""
        boxes, labels = (_rows_of(frames, frame) for frames in self._frames)
        rows, columns = self.label[self.of_frame(frame)] - labels.start, self.box[self.of_frame(frame)] - boxes.start
        costs, partner = (
            np.zeros((labels.stop - labels.start, boxes.stop - boxes.start)),
            np.full(labels.stop - labels.start, -1),
        )
        costs[rows, columns] = -weights
        matched_rows, matched_columns = linear_sum_assignment(costs)
        partner[matched_rows] = matched_columns
        return (partner[rows] == columns) & (weights > 0)

    def sum_around(self, values: NDArray) -> NDArray:
        """For each pair: the sum over its box's pairs, plus that over its label's."""
        return np.bincount(self.box, values)[self.box] + np.bincount(self.label, values)[self.label]

    def best(self, weights: NDArray) -> NDArray[np.bool_]:
        """The same for all the pairs."""
        # A pair that outweighs all its rivals together is in it, which settles most frames.
        is_best = 3 * weights > self.sum_around(weights) * (1 + ROUNDING)
        is_open = (weights > 0) & (self.sum_around(is_best) == 0)
        for frame in np.unique(self.frame[is_open]):
            is_best[self.of_frame(frame)] = self.best_in_frame(frame, weights[self.of_frame(frame)])
        return is_best

    @cached_property
    def _frames(self) -> tuple[NDArray, NDArray]:
        return self.boxes["frame"].copy(), self.labels["frame"].copy()  # a search would copy a field each time


def pairs_in_blocks(boxes: ByFrame, labels: ByFrame) -> Iterator[Pairs]:
    """Every box and label is in one block."""
    frames = np.union1d(boxes.frames, labels.frames)
    work = np.ones(len(frames), np.int64)
    for rows in (boxes, labels):
        work[frames.searchsorted(rows.frames)] *= rows.counts + 1
    for span in spans(frames, work, BLOCK_PAIRS):
        yield _pairs(boxes.between(*span), labels.between(*span))


def are_contested(box: NDArray, label: NDArray) -> NDArray[np.bool_]:
    """For each pair: whether another has its box or its label."""
    return (np.bincount(box)[box] > 1) | (np.bincount(label)[label] > 1)


def _pairs(boxes: Boxes, labels: Labels) -> Pairs:
    # Only labels that start near a box can meet it.
    frames = np.unique(boxes["frame"])
    places, corners = (_frame_ranks(frames, rows) * FRAME_PX + _whole(rows["x"]) for rows in (labels, boxes))
    order = np.argsort(places, kind="stable")
    places, sorted_labels = places[order], labels.take(order)
    first = places.searchsorted(corners - _whole(labels["w"].max(initial=0)) - 1)
    stop = places.searchsorted(corners + _whole(boxes["w"]) + 2)
    counts = stop - first
    label = np.arange(counts.sum()) + np.repeat(stop - np.cumsum(counts), counts)

    (tops, bottoms), (their_tops, their_bottoms) = _edges(boxes, "y", "h"), _edges(sorted_labels, "y", "h")
    heights = np.minimum(bottoms.repeat(counts), their_bottoms[label])
    heights -= np.maximum(tops.repeat(counts), their_tops[label])
    meet = np.flatnonzero(heights > 0)
    box, label = np.arange(len(boxes)).repeat(counts)[meet], label[meet]

    (lefts, rights), (their_lefts, their_rights) = _edges(boxes, "x", "w"), _edges(sorted_labels, "x", "w")
    common = heights[meet] * (np.minimum(rights[box], their_rights[label]) - np.maximum(lefts[box], their_lefts[label]))
    meet = np.flatnonzero(common > 0)
    return Pairs(boxes, labels, box[meet], order[label[meet]], common[meet])


def _edges(rows: NDArray[np.void], start: str, size: str) -> tuple[NDArray, NDArray]:
    starts = rows[start].astype(float)
    return starts, starts + rows[size]


def _whole(pixels: NDArray) -> NDArray:
    return np.floor(pixels).astype(np.int64)


def _frame_ranks(frames: NDArray, rows: NDArray[np.void]) -> NDArray:
    """One that is not among `frames` falls between two."""
    return np.searchsorted(frames, rows["frame"]) + np.searchsorted(frames, rows["frame"], "right")


def _rows_of(frames: NDArray, frame: int) -> slice:
    return slice(frames.searchsorted(frame), frames.searchsorted(frame, "right"))


def _area(rectangles: NDArray[np.void]) -> NDArray[np.float64]:
    return rectangles["w"].astype(float) * rectangles["h"]
