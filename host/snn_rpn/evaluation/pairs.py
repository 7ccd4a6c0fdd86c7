"""The boxes and labels that meet, a few frames at a time, so that a crowd's memory does not grow with its frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from snn_rpn_model.spec.formats import Boxes, Labels

BLOCK_PAIRS = 2**19  # that could meet, beyond those of one frame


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
    def frame(self) -> NDArray:
        return self.boxes["frame"][self.box]

    def always_count(self, is_close: NDArray, ignore_above: float) -> NDArray[np.bool_]:
        """For each box: whether it is false if it has no match."""
        counts = (self.boxes["y"] + self.boxes["h"] / 2 >= ignore_above) | (ignore_above <= 0)
        is_held = self.common > _area(self.boxes)[self.box] / 2
        counts[self.box[self.labels["ignore"][self.label] & (is_close | is_held)]] = False
        return counts

    def contested_frames(self, chosen: NDArray) -> NDArray:
        """Those in which two of the chosen pairs share a box or a label."""
        box, label = self.box[chosen], self.label[chosen]
        return np.unique(self.frame[chosen][(np.bincount(box)[box] > 1) | (np.bincount(label)[label] > 1)])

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

    def best(self, weights: NDArray) -> NDArray[np.bool_]:
        """The same for all the pairs."""
        is_best = weights > 0
        for frame in self.contested_frames(is_best):
            is_best[self.of_frame(frame)] = self.best_in_frame(frame, weights[self.of_frame(frame)])
        return is_best

    @cached_property
    def _frames(self) -> tuple[NDArray, NDArray]:
        return self.boxes["frame"].copy(), self.labels["frame"].copy()  # a search would copy a field each time


def pairs_in_blocks(boxes: Boxes, labels: Labels) -> Iterator[Pairs]:
    """Every box and label is in one block."""
    orders = [np.argsort(rows["frame"], kind="stable") for rows in (boxes, labels)]
    frames = np.union1d(boxes["frame"], labels["frame"])
    ours, theirs = (
        np.append(np.searchsorted(rows["frame"][order], frames), len(rows))
        for rows, order in zip((boxes, labels), orders, strict=True)
    )
    work = np.cumsum((np.diff(ours) + 1) * (np.diff(theirs) + 1))
    for start, stop in pairwise([*np.unique(work // BLOCK_PAIRS, return_index=True)[1], len(frames)]):
        yield _pairs(boxes[orders[0][ours[start] : ours[stop]]], labels[orders[1][theirs[start] : theirs[stop]]])


def _pairs(boxes: Boxes, labels: Labels) -> Pairs:
    # NumPy orders complex numbers by their real part first. Only labels that start near a box can meet it.
    frames = np.unique(boxes["frame"])
    places = _frame_ranks(frames, labels) + 1j * labels["x"]
    order, corners = np.argsort(places, kind="stable"), _frame_ranks(frames, boxes) + 1j * boxes["x"]
    first = np.searchsorted(places[order], corners - 1j * labels["w"].max(initial=0))
    stop = np.searchsorted(places[order], corners + 1j * boxes["w"])
    counts = stop - first
    box: NDArray = np.repeat(np.arange(len(boxes)), counts)
    label = order[np.arange(len(box)) + np.repeat(stop - np.cumsum(counts), counts)]
    common: NDArray = np.ones(len(box))
    for start, size in ("yh", "xw"):
        ours, theirs = boxes[start][box], labels[start][label]
        common *= np.minimum(ours + boxes[size][box], theirs + labels[size][label]) - np.maximum(ours, theirs)
        meet = common > 0
        box, label, common = box[meet], label[meet], common[meet]
    return Pairs(boxes, labels, box, label, common)


def _frame_ranks(frames: NDArray, rows: NDArray[np.void]) -> NDArray:
    """Small enough for a float. One that is not among `frames` falls between two."""
    return np.searchsorted(frames, rows["frame"]) + np.searchsorted(frames, rows["frame"], "right")


def _rows_of(frames: NDArray, frame: int) -> slice:
    return slice(frames.searchsorted(frame), frames.searchsorted(frame, "right"))


def _area(rectangles: NDArray[np.void]) -> NDArray[np.float64]:
    return rectangles["w"].astype(float) * rectangles["h"]
