"""Boxes that the user gives, in the pixels of the whole sensor."""

import logging

import numpy as np

from snn_rpn.boxes_file import FIELDS, MAX_PIXELS, REQUIRED
from snn_rpn.frames.stream import Block, Stream
from snn_rpn_model.spec.clustering import NO_ID
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import BOX, Boxes

log = logging.getLogger(__name__)


def checked_boxes(boxes: Boxes) -> Boxes:
    """In the order of their frames, and in whole pixels. Other trackers' may have fractions, and fewer fields."""
    names = set(boxes.dtype.names or ()) if isinstance(boxes, np.ndarray) and boxes.ndim == 1 else set()
    if not names >= set(REQUIRED):
        raise UserError("boxes must be an array with the fields frame, x, y, w and h, as `detect` gives it")
    if not all((np.abs(boxes[name]) < MAX_PIXELS).all() for name in "xywh"):
        raise UserError(f"a box's x, y, w or h is not a number within {MAX_PIXELS:,} pixels")
    boxes, whole = boxes[np.argsort(boxes["frame"], kind="stable")], np.zeros(len(boxes), BOX)
    whole["id"] = NO_ID
    for name in names.intersection(FIELDS):
        whole[name] = boxes[name]
    for corner, side in ("xw", "yh"):
        low, high = np.rint([boxes[corner], boxes[corner].astype(float) + boxes[side]])
        whole[corner], whole[side] = low, np.maximum(high - low, boxes[side] > 0)
    return whole


def frame_us_of(boxes: Boxes) -> int | None:
    """The frame period, if the boxes have times and more than one frame."""
    if not boxes["t_us"].any() or not np.ptp(boxes["frame"]):
        return None
    return round(np.ptp(boxes["t_us"]) / np.ptp(boxes["frame"])) or None


def origin_us_of(boxes: Boxes, frame_us: int, origin_us: int | None) -> int | None:
    """The start of frame 1. Boxes that have times show it, and must agree with what else is known."""
    if not boxes["t_us"].any():
        return origin_us
    origins_us = np.unique(boxes["t_us"] - (boxes["frame"] - 1) * frame_us)
    if len(origins_us) > 1:
        own_us = frame_us_of(boxes)
        if own_us in (None, frame_us):
            raise UserError("the boxes' times do not fit their frame numbers; are they from more than one run?")
        raise UserError(f"the frame period is {frame_us / 1000:g} ms, but the boxes' is {own_us / 1000:g} ms")
    if origin_us not in (None, origins_us[0]):
        raise UserError(f"the origin is {origin_us} µs, but the boxes' frame 1 starts at {origins_us[0]} µs")
    return int(origins_us[0])


class GivenBoxes:
    """Cuts them to the region, and leaves out those that lie beyond it, or before or after the events."""

    def __init__(self, boxes: Boxes, stream: Stream) -> None:
        self._total, self._given = len(boxes), 0
        boxes = boxes.copy()
        boxes["t_us"] = stream.origin_us + (boxes["frame"] - 1) * stream.config.frame_us
        x, y, w, h = stream.view.region
        for corner, side, start, stop in (("x", "w", x, x + w), ("y", "h", y, y + h)):
            low, high = np.clip([boxes[corner], boxes[corner].astype(np.int64) + boxes[side]], start, stop)
            boxes[corner], boxes[side] = low, high - low
        self._boxes = boxes[(boxes["w"] > 0) & (boxes["h"] > 0)]
        self._frames = self._boxes["frame"].copy()
        self._next_frame: int | None = None

    def of(self, block: Block) -> Boxes:
        start, stop = np.searchsorted(self._frames, [self._next_frame or block.first, block.last + 1]).tolist()
        self._next_frame, self._given = block.last + 1, self._given + stop - start
        return self._boxes[start:stop]

    def finish(self) -> None:
        outside, untimely = self._total - len(self._boxes), len(self._boxes) - self._given
        for count, why in ((outside, "outside the picture"), (untimely, "before or after the events")):
            if count:
                log.warning(f"boxes left out for lying {why}: {count:,} of {self._total:,}")
