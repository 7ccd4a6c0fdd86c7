"""Boxes that meet share a strip of the sensor along each axis. An index of them spares weighing all against all."""

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.branchless import lowest_bit
from snn_rpn_model.clustering.state import SET_BITS, Layer, kernel
from snn_rpn_model.spec.clustering import STRIPS, X, Y


@kernel
def strip_at(layer: Layer, position: int, axis: int) -> int:
    return min(max(position, 0) >> layer.strip_shifts[axis], STRIPS - 1)


@kernel
def index_box(layer: Layer, strips: NDArray, entry: int, box: np.void) -> None:
    """Enters a box. Entries come in order, and entry 0 starts a new index."""
    which, bit = np.uint64(entry // SET_BITS), np.uint64(1) << np.uint64(entry % SET_BITS)
    for axis in range(2):
        if entry % SET_BITS == 0:
            for strip in range(STRIPS):
                strips[which, axis, strip] = 0
        first, last = strip_at(layer, box["low"][axis], axis), strip_at(layer, box["high"][axis], axis)
        for strip in range(np.uint64(first), np.uint64(last + 1)):
            strips[which, axis, strip] |= bit


@kernel
def in_strips(strips: NDArray, which: int, axis: int, first: int, last: int) -> np.uint64:
    """The entries of one set that touch any of these strips."""
    bits = strips[which, axis, np.uint64(first)] | strips[which, axis, np.uint64(last)]
    strip = first + 1
    while strip < last:
        bits |= strips[which, axis, np.uint64(strip)]
        strip += 1
    return bits


@kernel
def find_near(layer: Layer, strips: NDArray, entries: int, box: np.void, near: NDArray) -> int:
    """Lists, in order, the entries that may meet a box. Gives their number."""
    left, right = strip_at(layer, box["low"][X], X), strip_at(layer, box["high"][X], X)
    top, bottom = strip_at(layer, box["low"][Y], Y), strip_at(layer, box["high"][Y], Y)
    count = 0
    for which in range((entries + SET_BITS - 1) // SET_BITS):
        bits = in_strips(strips, which, X, left, right) & in_strips(strips, which, Y, top, bottom)
        while bits:
            near[np.uint64(count)] = which * SET_BITS + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            count += 1
    return count
