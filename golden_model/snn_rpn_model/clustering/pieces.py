"""Each group is cut where it holds two objects, and each piece is trimmed to its spikes.

Both steps read a group's two profiles: its spikes summed by column bin and by row bin. A valley in a profile may
be the gap between two objects, or the plain middle of one vehicle. The shapes on its two sides tell which.

A group's profiles are summed from its cells once. The sides of a cut inherit theirs: along the cut as two stretches
of the parent's, and across it from the test for stagger. Unsigned indices spare Numba's check for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.clustering.state import NONE, Cells, Group, Layer, State, kernel, sensor_px, share_of
from snn_rpn_model.spec.clustering import (
    LEAST_SPIKES,
    MAX_CUT_DEPTH,
    ONE,
    PAIR_SHAPE,
    SURE_CUT,
    UPRIGHT_SHAPE,
    VALLEY_DOUBT,
    VALLEY_SCALE,
    Settings,
    X,
    Y,
)


class Valley(NamedTuple):
    at: int
    floor: int
    peak: int  # the lower of those on its two sides


@kernel
def length(profile: np.void) -> int:
    return profile["high"] - profile["low"]


@kernel
def valley_reach(part: np.void, axis: int) -> int:
    """How many bins to each side a valley's floor is also measured, so that it is judged at the object's scale."""
    return length(part["along"][1 - axis]) // VALLEY_SCALE


@kernel
def valley_margin(layer: Layer, reach: int) -> int:
    """The bins that a valley keeps from each end of a profile."""
    return max(layer.bins + 1, reach)


@kernel
def measure_profile(profile: np.void, sums: NDArray, row: int, first: int, end: int, trim: int) -> None:
    """Counts the spikes in a stretch of bins, and trims that share of them from each end."""
    spikes = 0
    for at in range(np.uint64(first), np.uint64(end)):
        spikes += sums[row, at]
    profile["row"], profile["first"], profile["end"], profile["spikes"] = row, first, end, spikes
    low, high = first, end
    low_excess = high_excess = spikes * trim
    while spikes and sums[row, low] * ONE <= low_excess:
        low_excess -= sums[row, low] * ONE
        low += 1
    while spikes and sums[row, high - 1] * ONE <= high_excess:
        high_excess -= sums[row, high - 1] * ONE
        high -= 1
    profile["low"], profile["low_excess"] = low, low_excess
    profile["high"], profile["high_excess"] = high, high_excess


@kernel
def trim_of(settings: Settings, axis: int) -> int:
    return settings.trim if axis == X else settings.trim_vertical


@kernel
def sum_cells(
    layer: Layer, cells: Cells, group: NDArray, part: np.void, axis: int, sums: NDArray, row: int, first: int, end: int
) -> None:
    """Sets a row of `sums`, from `first` up to `end`, to the counts of a part's cells along an axis."""
    side, bins = np.uint64(axis), np.uint64(layer.bins)
    for at in range(np.uint64(first), np.uint64(end)):
        sums[row, at] = 0
    for which in range(bins):
        for index in range(np.uint64(part["start"]), np.uint64(part["stop"])):
            cell = group[index]
            sums[row, cells.places[cell, side] * bins + which] += cells.counts[cell, side * bins + which]


@kernel
def deepest_valley(layer: Layer, profile: np.void, reach: int, sums: NDArray, peaks: NDArray) -> Valley:
    row, margin = profile["row"], valley_margin(layer, reach)
    start, stop = profile["low"] + margin, profile["high"] - margin
    left_peak = right_peak = 0
    for step in range(margin):
        left_peak = max(left_peak, sums[row, np.uint64(profile["low"] + step)])
        right_peak = max(right_peak, sums[row, np.uint64(stop + step)])
    for at in range(stop - 1, start - 1, -1):
        peaks[np.uint64(at)] = right_peak
        right_peak = max(right_peak, sums[row, np.uint64(at)])
    best = Valley(0, 1, 0)
    for at in range(start, stop):
        spikes = sums[row, np.uint64(at)]
        beside = sums[row, np.uint64(at - reach)] + sums[row, np.uint64(at + reach)]
        floor, peak = ((2 * spikes + beside) >> 2) + VALLEY_DOUBT, min(left_peak, peaks[np.uint64(at)])
        if floor * best.peak < best.floor * peak:
            best = Valley(at, floor, peak)
        left_peak = max(left_peak, spikes)
    return best


@kernel
def partition(places: NDArray, group: NDArray, start: int, stop: int, axis: int, place: int) -> int:
    """Moves the cells before `place` to the front, and gives the index of the first of the others."""
    middle = np.int64(start)
    for index in range(np.uint64(start), np.uint64(stop)):
        cell = group[index]
        group[index], group[np.uint64(middle)] = group[np.uint64(middle)], cell  # harmless if it stays
        middle += places[cell, np.uint64(axis)] < place
    return int(middle)


@kernel
def divide_profile(
    layer: Layer, state: State, cells: Cells, whole: np.void, one: np.void, other: np.void, axis: int, trim: int
) -> None:
    """Gives each side its profile along `axis`. Only the smaller side's cells are read: the other has the rest."""
    other_is_smaller = other["stop"] - other["start"] < one["stop"] - one["start"]
    small, large = (other, one) if other_is_smaller else (one, other)
    sums, first, end = state.sums, whole["first"], whole["end"]
    all_row, small_row, large_row = whole["row"], 2 * small["depth"], 2 * small["depth"] + 1
    sum_cells(layer, cells, state.group, small, axis, sums, small_row, first, end)
    for at in range(np.uint64(first), np.uint64(end)):
        sums[large_row, at] = sums[all_row, at] - sums[small_row, at]
    measure_profile(small["along"][axis], sums, small_row, first, end, trim)
    measure_profile(large["along"][axis], sums, large_row, first, end, trim)


@kernel
def stagger(one: np.void, other: np.void, full: int) -> int:
    """From 0, where one side spans all of the other, to `full`, where they do not meet."""
    if not one["spikes"] or not other["spikes"]:
        return 0
    shorter = min(length(one), length(other))
    overlap = max(min(one["high"], other["high"]) - max(one["low"], other["low"]), 0)
    return full * (shorter - overlap) // shorter


@kernel
def is_below(valley: Valley, share: int) -> bool:
    return valley.floor * ONE < valley.peak * share


@kernel
def is_pair_abreast(whole: np.void, at: int) -> bool:
    """Whether each side of a column is upright, as neither half of a car is, and both are too wide for one walker."""
    columns, height = whole["along"][X], length(whole["along"][Y])
    wider_side = max(at - columns["low"], columns["high"] - at - 1)
    return wider_side * ONE <= height * UPRIGHT_SHAPE and length(columns) * ONE >= height * PAIR_SHAPE


@kernel
def split_part(
    layer: Layer,
    settings: Settings,
    state: State,
    cells: Cells,
    whole: np.void,
    axis: int,
    one: np.void,
    other: np.void,
) -> bool:
    """Tells whether the deepest valley along an axis parts two objects, and if so fills in the two sides."""
    along, across = whole["along"][axis], 1 - axis
    valley = deepest_valley(layer, along, valley_reach(whole, axis), state.sums, state.peaks)
    limit = settings.valley if axis == X and is_pair_abreast(whole, valley.at) else 0
    if not is_below(valley, limit + settings.stagger):
        return False

    place = (valley.at - layer.bins // 2) // layer.bins + 1  # a cell goes to the side that holds its middle bin
    middle = partition(cells.places, state.group, whole["start"], whole["stop"], axis, place)
    if middle == whole["start"] or middle == whole["stop"]:
        return False
    one["start"], one["stop"], other["start"], other["stop"] = whole["start"], middle, middle, whole["stop"]
    one["depth"] = other["depth"] = whole["depth"] + 1
    divide_profile(layer, state, cells, whole["along"][across], one, other, across, trim_of(settings, across))
    limit += stagger(one["along"][across], other["along"][across], settings.stagger)
    if not is_below(valley, limit):
        return False
    one["is_doubtful"] = other["is_doubtful"] = whole["is_doubtful"] or not is_below(valley, share_of(limit, SURE_CUT))
    cut, trim = place * layer.bins, trim_of(settings, axis)
    measure_profile(one["along"][axis], state.sums, along["row"], along["first"], cut, trim)
    measure_profile(other["along"][axis], state.sums, along["row"], cut, along["end"], trim)
    return True


@kernel
def bin_edge_px(layer: Layer, index: int, axis: int) -> int:
    """The first pixel of a bin."""
    cell = np.int64(np.uint32(index) // np.uint32(layer.bins))
    edge = layer.margin + cell * layer.stride + (index - cell * layer.bins) * layer.bin_px
    return min(int(edge), sensor_px(layer, axis)) if index else 0


@kernel
def in_pixels(layer: Layer, profile: np.void, sums: NDArray, axis: int, box: np.void) -> None:
    """Takes the spikes of the two end bins to be evenly spread."""
    first, last = profile["low"], profile["high"] - 1
    start, stop = bin_edge_px(layer, first, axis), bin_edge_px(layer, last + 1, axis)
    low_share = profile["low_excess"] // sums[profile["row"], first]
    high_share = profile["high_excess"] // sums[profile["row"], last]
    box["low"][axis] = start * ONE + low_share * (bin_edge_px(layer, first + 1, axis) - start)
    box["high"][axis] = stop * ONE - high_share * (stop - bin_edge_px(layer, last, axis))


@kernel
def sift_down(pieces: NDArray, heap: NDArray, count: int, piece: int) -> None:
    """The pieces are a heap, with the lightest on top. This puts one in at the top, and lets it sink to its place."""
    at, child = 0, 1
    while child < count:
        if child + 1 < count and pieces[heap[child + 1]]["rank"] < pieces[heap[child]]["rank"]:
            child += 1
        if pieces[piece]["rank"] < pieces[heap[child]]["rank"]:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = piece


@kernel
def sift_up(pieces: NDArray, heap: NDArray, at: int) -> None:
    piece = heap[at]
    while at and pieces[piece]["rank"] < pieces[heap[(at - 1) >> 1]]["rank"]:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = piece


@kernel
def keep_piece(layer: Layer, settings: Settings, state: State, found: np.void) -> None:
    """Once the frame is full, a piece takes the place of the lightest, or is dropped."""
    totals, spikes = state.totals[0], found["along"][X]["spikes"]
    rank = spikes * layer.columns * layer.rows - totals["pieces_found"]
    totals["pieces_found"] += 1
    full = totals["piece_count"] == layer.max_objects
    slot = state.heap[0 if full else totals["piece_count"]]
    piece = state.pieces[slot]
    if full:
        totals["rejected"]["max_objects"] += 1
        totals["rejected"]["max_objects_heavy"] += min(spikes, piece["spikes"]) >= settings.min_spikes
        if rank < piece["rank"]:
            return
    piece["rank"], piece["spikes"], piece["cells"] = rank, spikes, found["stop"] - found["start"]
    piece["owner"], piece["is_shared"], piece["is_doubtful"] = NONE, False, found["is_doubtful"]
    for axis in range(2):
        in_pixels(layer, found["along"][axis], state.sums, axis, piece["box"])
    if full:
        sift_down(state.pieces, state.heap, layer.max_objects, slot)
    else:
        sift_up(state.pieces, state.heap, totals["piece_count"])
        totals["piece_count"] += 1


@kernel
def sort_pieces(pieces: NDArray, heap: NDArray, piece_count: int) -> None:
    """Puts the heaviest piece first. No more may be added after this."""
    for count in range(piece_count - 1, 0, -1):
        lightest = heap[0]
        sift_down(pieces, heap, count, heap[count])
        heap[count] = lightest


@kernel
def cut_part(layer: Layer, settings: Settings, state: State, cells: Cells) -> None:
    """Cuts the first of `parts` into pieces, the left or upper side first. Numba cannot cache the C's recursion."""
    parts, top = state.parts, 0
    while top >= 0:
        whole, one, other = parts[top], parts[top + 1], parts[top + 2]
        if min(whole["along"][X]["spikes"], whole["along"][Y]["spikes"]) < LEAST_SPIKES:
            top -= 1
            continue
        for axis in range(2 if whole["depth"] < MAX_CUT_DEPTH else 0):
            has_room = length(whole["along"][axis]) > 2 * valley_margin(layer, valley_reach(whole, axis))
            if has_room and split_part(layer, settings, state, cells, whole, axis, one, other):
                parts[top] = other
                top += 1
                break
        else:
            keep_piece(layer, settings, state, whole)
            top -= 1


@kernel
def cut_group(layer: Layer, settings: Settings, state: State, cells: Cells, group: Group) -> None:
    """Adds the group's pieces to the frame's, of which only the heaviest are kept."""
    whole = state.parts[0]
    whole["start"], whole["stop"], whole["depth"], whole["is_doubtful"] = 0, group.size, 0, False
    for axis in range(2):
        first, end = group.first[axis] * layer.bins, (group.last[axis] + 1) * layer.bins
        sum_cells(layer, cells, state.group, whole, axis, state.sums, axis, first, end)
        measure_profile(whole["along"][axis], state.sums, axis, first, end, trim_of(settings, axis))
    cut_part(layer, settings, state, cells)
