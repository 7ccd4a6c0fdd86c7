"""Foliage, water and rain fire neurons in gusts, which the core's background cannot learn. This drops those cells.

Each block of cells follows the level of spikes that its cells seldom pass. Steady tracks shelter the cells that they
cover from being learnt, so a busy lane is not clutter.
"""

import numpy as np

from snn_rpn_model.clustering.state import (
    NONE,
    Cells,
    Layer,
    State,
    clamp,
    fired_at,
    girth,
    has_travelled,
    kernel,
    share_of,
)
from snn_rpn_model.spec.clustering import (
    BLOCK_SHIFT,
    CLUTTER_CEILING,
    CLUTTER_FALL,
    CLUTTER_FLOOR,
    FRACTION_BITS,
    LONGEST_FALL,
    MOST_SURPRISES,
    ONE,
    SHELTER_AREAS,
    SHELTER_FRAMES,
    SHELTER_MARGIN,
    SHELTERED_SHARE,
    STEADY_SHARE,
    STEADY_WOBBLE,
    SURPRISE_GAIN,
    Settings,
    X,
    Y,
)


@kernel
def place_at(layer: Layer, position: int, axis: int) -> int:
    """The column or row of the cell that holds a position."""
    pixel = np.uint32(max((position >> FRACTION_BITS) - layer.margin, 0))
    return min(int(np.int64(pixel // np.uint32(layer.stride))), (layer.columns if axis == X else layer.rows) - 1)


@kernel
def clutter_under(layer: Layer, state: State, box: np.void) -> int:
    """At the middle of a box, in spikes per pixel out of ONE."""
    column = place_at(layer, (box["low"][X] + box["high"][X]) >> 1, X)
    row = place_at(layer, (box["low"][Y] + box["high"][Y]) >> 1, Y)
    level = max(state.blocks[row >> BLOCK_SHIFT, column >> BLOCK_SHIFT]["level"], 0)
    return (level >> FRACTION_BITS) // (layer.stride * layer.stride)


@kernel
def gives_shelter(track: np.void) -> bool:
    is_steady = track["age"] > 0 and track["wobble"] <= STEADY_WOBBLE + share_of(girth(track["box"]), STEADY_SHARE)
    return track["unseen"] <= SHELTER_FRAMES and (is_steady or has_travelled(track))


@kernel
def shelter_cells(layer: Layer, state: State) -> None:
    """The oldest tracks come first, and the work is bounded."""
    room = SHELTER_AREAS * layer.columns * layer.rows
    for index in range(state.totals[0]["track_count"]):
        if not gives_shelter(state.tracks[index]):
            continue
        low, high = state.tracks[index]["box"]["low"], state.tracks[index]["box"]["high"]
        left, right = place_at(layer, low[X] - SHELTER_MARGIN, X), place_at(layer, high[X] + SHELTER_MARGIN, X)
        top, bottom = place_at(layer, low[Y] - SHELTER_MARGIN, Y), place_at(layer, high[Y] + SHELTER_MARGIN, Y)
        room -= (right - left + 1) * (bottom - top + 1)
        if room < 0:
            break
        for row in range(top, bottom + 1):
            for place in range(np.uint64(fired_at(layer, left, row)), np.uint64(fired_at(layer, right, row) + 1)):
                state.sheltered[place] = state.fired[place] != NONE


@kernel
def sift_cells(layer: Layer, state: State, cells: Cells, start: int, stop: int) -> None:
    """Takes the cells under their block's level off the map, and counts the surprises."""
    dropped = 0
    for cell in range(np.uint64(start), np.uint64(stop)):
        column, row, spikes = cells.places[cell, X], cells.places[cell, Y], 0
        for which in range(np.uint64(layer.bins)):
            spikes += cells.counts[cell, which]
        place, block = np.uint64(fired_at(layer, column, row)), state.blocks[row >> BLOCK_SHIFT, column >> BLOCK_SHIFT]
        level = block["level"] >> FRACTION_BITS
        if state.sheltered[place]:
            level, state.sheltered[place] = share_of(level, SHELTERED_SHARE), False
        else:
            block["surprises"] += spikes * SURPRISE_GAIN > level
        if spikes * ONE < level:
            state.fired[place] = NONE
            dropped += 1
    state.totals[0]["rejected"]["clutter"] += dropped


@kernel
def learn_clutter(layer: Layer, settings: Settings, state: State, frames: int) -> None:
    """A level rises with each surprise and falls with time, so it comes to rest where surprises are rare."""
    ceiling, fall = layer.stride * layer.stride * CLUTTER_CEILING * ONE, CLUTTER_FALL * min(frames, LONGEST_FALL)
    for row in range(state.blocks.shape[0]):
        for column in range(state.blocks.shape[1]):
            block = state.blocks[row, column]
            step = (min(block["surprises"], MOST_SURPRISES) * ONE - fall) * settings.clutter_rate
            block["level"], block["surprises"] = clamp(block["level"] + step, -CLUTTER_FLOOR * ONE, ceiling), 0
