"""Cuts tracks into stretches in which nothing changes for a line or a zone, so that most boxes cost no Python."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn.counting.ground import Ground
from snn_rpn.counting.places import Line, Zone
from snn_rpn_model.spec.formats import Boxes

LEAST_MARGIN_PX = 4  # a tiny box jitters by more than its size


class Fix(NamedTuple):
    """Where an object was. Places are complex numbers, x + iy."""

    t_us: int
    px: complex
    metres: complex  # not a number without a ground


class Stretch(NamedTuple):
    """Boxes of one track, with no pause between them, on one side of a place and all clear of it or all near it."""

    id: int
    side: int  # the sign of the distance
    is_clear: bool
    first: Fix
    last: Fix
    lead_in: Fix  # a little before the last, to measure a speed from
    first_distance: float
    last_distance: float
    last_margin: float
    first_size: complex  # w + ih
    size_sum: complex
    boxes: int
    first_scale: float  # metres in a pixel, along the box's foot


class Tracks:
    """Boxes in the order of id and frame. The `old` ones have been counted, and only lend their places to speeds."""

    def __init__(self, old: Boxes, new: Boxes, lead_in_frames: int, anchor: float, ground: Ground | None) -> None:
        boxes = np.concatenate([old, new])
        order = np.argsort(boxes["id"], kind="stable")
        self._ids, self._frames, self._t_us, x, y, w, h = (
            boxes[name][order] for name in ("id", "frame", "t_us", *"xywh")
        )
        self._new = np.flatnonzero(order >= len(old))
        self._px, self._size = x + w / 2 + 1j * (y + anchor * h), w + 1j * h
        self._metres, self._scale = np.full(len(boxes), np.nan, complex), np.full(len(boxes), np.nan)
        if ground:
            self._metres = ground.metres(x + w / 2, y + ground.foot * h)
            self._scale = np.abs(ground.metres(x + w / 2 + 1, y + ground.foot * h) - self._metres)
        keys = self._ids + 1j * self._frames  # NumPy orders complex numbers by their real part first
        self._lead_in = np.searchsorted(keys, keys - 1j * lead_in_frames)
        self.repeats = order[1:][keys[1:] == keys[:-1]] - len(old)  # of `new`: an id that is in its frame already

    def stretches(self, place: Line | Zone, margin_px: float | None, pause_us: int) -> Iterator[Stretch]:
        new = self._new
        ids, px, size = self._ids[new], self._px[new], self._size[new]
        distance = place.distance(px.real, px.imag)
        margin = place.clearance(size.real, size.imag).clip(LEAST_MARGIN_PX)
        if margin_px is not None:
            margin[:] = margin_px
        side, is_clear = np.sign(distance).astype(int), np.abs(distance) > margin
        changes = (np.diff(ids) != 0) | (np.diff(side) != 0) | np.diff(is_clear) | (np.diff(self._t_us[new]) > pause_us)
        first, last = np.flatnonzero(np.r_[True, changes]), np.flatnonzero(np.r_[changes, True])
        return map(
            Stretch,
            *(values[first].tolist() for values in (ids, side, is_clear)),
            *map(self._fixes, (new[first], new[last], self._lead_in[new[last]])),
            *(values.tolist() for values in (distance[first], distance[last], margin[last], size[first])),
            *(values.tolist() for values in (np.add.reduceat(size, first), last - first + 1, self._scale[new[first]])),
        )

    def _fixes(self, rows: NDArray) -> Iterator[Fix]:
        return map(Fix, self._t_us[rows].tolist(), self._px[rows].tolist(), self._metres[rows].tolist())
