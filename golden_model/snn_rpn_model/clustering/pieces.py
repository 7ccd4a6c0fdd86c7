"""Each group is cut where it holds two objects, and each piece is trimmed to its spikes.

Both steps read a group's two profiles: its spikes summed by column bin and by row bin. A valley in a profile may
be the gap between two objects, or the plain middle of one vehicle. The shapes on its two sides tell which.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn_model.clustering.groups import Groups
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Proposals
from snn_rpn_model.spec.geometry import Axis

X, Y = 0, 1
FRACTION_BITS = 8  # of a share, and of a position in pixels
ONE = 1 << FRACTION_BITS
MAX_CUT_DEPTH = 3  # bounds the work: a group gives at most eight pieces
VALLEY_DOUBT = 3  # spikes added to a valley, so that a chance gap in a faint object is not one
LEAST_SPIKES = 2
PIECE = np.dtype([("frame", np.int64), ("spikes", np.int32), ("low", np.int32, 2), ("high", np.int32, 2)], align=True)


class CutCodes(NamedTuple):
    """Shares, out of `ONE`."""

    trim: tuple[int, int]
    valley: int
    stagger: int


def cut_codes(config: Config) -> CutCodes:
    trim = (round(config.trim * ONE), round(config.trim_vertical * ONE))
    return CutCodes(trim, round(config.valley * ONE), round(config.stagger * ONE))


@lru_cache
def _bin_edges(x: Axis, y: Axis) -> NDArray[np.int64]:
    """By axis: the first pixel of each bin, and the end of the last. The shorter axis repeats its end."""
    cell, within = np.divmod(np.arange(max(x.neurons, y.neurons) * x.bins + 1), x.bins)
    edges = np.minimum(x.margin + cell * x.stride + within * x.bin_px, [[x.pixels], [y.pixels]])
    edges[:, 0] = 0
    return edges


class _Cells(NamedTuple):
    members: NDArray  # indices of proposals, group by group
    places: NDArray  # by proposal and axis
    counts: NDArray  # as in the proposals
    bins: int


class Cutter:
    def __init__(self, config: Config) -> None:
        self._edges = _bin_edges(config.x, config.y)
        self._codes = cut_codes(config)

    def cut(self, proposals: Proposals, groups: Groups) -> NDArray[np.void]:
        """Pieces in the order of their groups; of a cut, the left or upper side comes first."""
        places = np.column_stack([proposals["column"], proposals["row"]])
        counts = proposals["counts"]
        cells = _Cells(groups.members.copy(), places, counts, counts.shape[1] // 2)
        return _cut(proposals["frame"].copy(), cells, groups.bounds, self._edges, self._codes)


class _Span(NamedTuple):
    """The bins from `low` up to `high`, and what is still to be cut from the first and the last, in 1/ONE spikes."""

    low: int
    high: int
    low_excess: int
    high_excess: int


@njit(cache=True, nogil=True)
def _cut(frames: NDArray, cells: _Cells, bounds: NDArray, edges: NDArray, codes: CutCodes) -> NDArray[np.void]:
    bins = cells.bins
    pieces, total = np.empty(len(frames), PIECE), 0
    profiles, scratch = np.empty(edges.shape, np.int64), np.empty(edges.shape, np.int64)
    pending = [(bounds[group - 1], bounds[group], 0) for group in range(len(bounds) - 1, 0, -1)]
    while pending:
        start, stop, depth = pending.pop()
        reach = (_reach(X, cells, start, stop), _reach(Y, cells, start, stop))
        for axis in (X, Y):
            _profile(profiles, axis, reach[axis], cells, start, stop)
        spikes, across = _trim(profiles, X, reach[X], codes)
        spikes_by_row, down = _trim(profiles, Y, reach[Y], codes)
        if min(spikes, spikes_by_row) < LEAST_SPIKES:
            continue
        for axis in range(2 if depth < MAX_CUT_DEPTH else 0):
            at, floor, peak = _deepest_valley(profiles, scratch, axis, (across, down)[axis], bins + 1)
            if floor * ONE >= peak * (codes.valley + codes.stagger):
                continue  # no shape would make this a cut
            # A cell goes to the side that holds its middle bin.
            middle = _partition(cells, start, stop, axis, (at - bins // 2) // bins)
            wider_side = max(at - across.low, across.high - at - 1)
            both_upright = axis == X and is_upright(wider_side, down.high - down.low)
            smaller_start, smaller_stop = (start, middle) if middle - start < stop - middle else (middle, stop)
            _profile(scratch, 1 - axis, reach[1 - axis], cells, smaller_start, smaller_stop)
            limit = both_upright * codes.valley + _stagger(profiles, scratch, 1 - axis, reach[1 - axis], codes)
            if start < middle < stop and floor * ONE < peak * limit:
                pending.append((middle, stop, depth + 1))
                pending.append((start, middle, depth + 1))
                break
        else:
            piece = pieces[total]
            piece["frame"], piece["spikes"] = frames[cells.members[start]], spikes
            for axis in (X, Y):
                piece["low"][axis], piece["high"][axis] = _in_pixels((across, down)[axis], profiles, edges, axis)
            total += 1
    return pieces[:total]


@njit(cache=True)
def is_upright(width: int, height: int) -> bool:
    """As a walker is, and neither half of a car."""
    return 3 * width <= 2 * height


@njit(cache=True)
def _reach(axis: int, cells: _Cells, start: int, stop: int) -> tuple[int, int]:
    """The first bin of these members along an axis, and the end of their last."""
    first = last = cells.places[cells.members[start], axis]
    for index in range(np.uint64(start), np.uint64(stop)):
        place = cells.places[np.uint64(cells.members[index]), np.uint64(axis)]
        first, last = min(first, place), max(last, place)
    return first * cells.bins, (last + 1) * cells.bins


@njit(cache=True)
def _profile(profiles: NDArray, axis: int, reach: tuple[int, int], cells: _Cells, start: int, stop: int) -> None:
    """Sums these members' counts along an axis."""
    side, bins = np.uint64(axis), np.uint64(cells.bins)
    for at in range(*reach):
        profiles[side, np.uint64(at)] = 0
    for which in range(bins):
        for index in range(np.uint64(start), np.uint64(stop)):
            member = np.uint64(cells.members[index])
            profiles[side, cells.places[member, side] * bins + which] += cells.counts[member, side * bins + which]


@njit(cache=True)
def _trim(profiles: NDArray, axis: int, reach: tuple[int, int], codes: CutCodes) -> tuple[int, _Span]:
    """A profile's spikes, and the bins that are left once each end is trimmed."""
    (low, high), spikes = reach, 0
    for at in range(low, high):
        spikes += profiles[axis, np.uint64(at)]
    low_excess = high_excess = spikes * codes.trim[axis]
    while spikes and profiles[axis, low] * ONE <= low_excess:
        low_excess -= profiles[axis, low] * ONE
        low += 1
    while spikes and profiles[axis, high - 1] * ONE <= high_excess:
        high_excess -= profiles[axis, high - 1] * ONE
        high -= 1
    return spikes, _Span(low, high, low_excess, high_excess)


@njit(cache=True)
def _in_pixels(span: _Span, profiles: NDArray, edges: NDArray, axis: int) -> tuple[int, int]:
    """Takes the spikes of the two end bins to be evenly spread."""
    first, last = span.low, span.high - 1
    low_share, high_share = span.low_excess // profiles[axis, first], span.high_excess // profiles[axis, last]
    low = edges[axis, first] * ONE + low_share * (edges[axis, first + 1] - edges[axis, first])
    high = edges[axis, last + 1] * ONE - high_share * (edges[axis, last + 1] - edges[axis, last])
    return low, high


@njit(cache=True)
def _deepest_valley(profiles: NDArray, peaks: NDArray, axis: int, span: _Span, margin: int) -> tuple[int, int, int]:
    """Its bin, its floor, and the lower of the peaks on its two sides. It keeps `margin` bins from each end."""
    peak = 0
    for at in range(span.high - 1, span.low - 1, -1):
        peaks[axis, at], peak = peak, max(peak, profiles[axis, at])
    best, best_floor, best_peak, peak = 0, 1, 0, 0
    for at in range(span.low, span.high - margin):
        floor, lower_peak = profiles[axis, at] + VALLEY_DOUBT, min(peak, peaks[axis, at])
        if at >= span.low + margin and floor * best_peak < best_floor * lower_peak:
            best, best_floor, best_peak = at, floor, lower_peak
        peak = max(peak, profiles[axis, at])
    return best, best_floor, best_peak


@njit(cache=True)
def _partition(cells: _Cells, start: int, stop: int, axis: int, last_place: int) -> int:
    """Moves the members up to `last_place` to the front, and gives the index of the first of the others."""
    members, middle = cells.members, start
    for index in range(np.uint64(start), np.uint64(stop)):
        member = np.uint64(members[index])
        members[index], members[np.uint64(middle)] = members[np.uint64(middle)], member  # harmless if it stays
        middle += cells.places[member, axis] <= last_place
    return middle


@njit(cache=True)
def _stagger(whole: NDArray, side: NDArray, axis: int, reach: tuple[int, int], codes: CutCodes) -> int:
    """From 0, where one side spans all of the other along this axis, to `codes.stagger`, where they do not meet."""
    spikes, one = _trim(side, axis, reach, codes)
    for at in range(*reach):
        side[axis, np.uint64(at)] = whole[axis, np.uint64(at)] - side[axis, np.uint64(at)]
    other_spikes, other = _trim(side, axis, reach, codes)
    if not (spikes and other_spikes):
        return 0
    shorter = min(one.high - one.low, other.high - other.low)
    overlap = max(min(one.high, other.high) - max(one.low, other.low), 0)
    return codes.stagger * (shorter - overlap) // shorter
