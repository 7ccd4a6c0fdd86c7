"""Proposals that touch in one frame form a group. Without counts, the union of a group's windows is its box."""

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.clustering.clutter import learn_clutter, shelter_cells, sift_cells
from snn_rpn_model.clustering.pieces import cut_group, sort_pieces
from snn_rpn_model.clustering.state import (
    BLOCK,
    NONE,
    PART,
    PIECE,
    SET_BITS,
    STRIP_SET,
    TOTALS,
    TRACK,
    Cells,
    Group,
    Layer,
    State,
    fired_at,
    kernel,
)
from snn_rpn_model.clustering.tracks import follow_pieces, predict_tracks
from snn_rpn_model.clustering.verdicts import report_tracks
from snn_rpn_model.spec.clustering import (
    EVEN_ODDS_WINDOWS,
    FULL_SCORE,
    MAX_CUT_DEPTH,
    NO_ID,
    REJECTIONS,
    STRONG_QUARTERS,
    STRONG_WINDOWS,
    Settings,
    X,
    Y,
    blocks_along,
    strip_shift,
)
from snn_rpn_model.spec.config import Config

COUNTERS = [row.counter for row in REJECTIONS]


def reset(config: Config) -> tuple[Layer, State]:
    layer = Layer(
        width=config.width,
        height=config.height,
        window=config.window,
        stride=config.stride,
        margin=config.x.margin,
        columns=config.x.neurons,
        rows=config.y.neurons,
        bins=config.bins,
        bin_px=config.bin_px,
        max_objects=config.max_objects,
        strip_shifts=(strip_shift(config.width), strip_shift(config.height)),
    )
    most_bins = layer.bins * max(layer.columns, layer.rows)
    state = State(  # what is left empty costs nothing until a crowd fills it
        fired=np.full((layer.rows + 2) * (layer.columns + 2), NONE, np.int32),
        sheltered=np.zeros((layer.rows + 2) * (layer.columns + 2), np.bool_),
        blocks=np.zeros((blocks_along(layer.rows), blocks_along(layer.columns)), BLOCK),
        group=np.empty(layer.rows * layer.columns + 1, np.uint32),
        sums=np.empty((2 * (MAX_CUT_DEPTH + 1), most_bins), np.int32),
        peaks=np.empty(most_bins, np.int32),
        parts=np.zeros(MAX_CUT_DEPTH + 3, PART),
        pieces=np.empty(layer.max_objects, PIECE),
        heap=np.arange(layer.max_objects, dtype=np.uint32),
        tracks=np.empty(2 * layer.max_objects, TRACK),
        strips=np.empty(2 * layer.max_objects // SET_BITS + 1, STRIP_SET),
        near=np.empty(2 * layer.max_objects, np.uint32),
        totals=np.zeros(1, TOTALS),
    )
    return layer, state


def rejected(state: State) -> dict[str, int]:
    """The candidates that each rule has rejected since the reset."""
    return dict(zip(COUNTERS, state.totals["rejected"].item(0), strict=True))


@kernel
def add(layer: Layer, fired: NDArray, places: NDArray, cell: int) -> None:
    """Puts a cell of the open frame on the map."""
    fired[fired_at(layer, places[cell, X], places[cell, Y])] = cell


@kernel
def take_cell(group: NDArray, size: int, fired: NDArray, place: int) -> int:
    """Moves the cell at a place, if there is one, from the map to the group. Gives the group's new size."""
    cell = fired[np.uint64(place)]
    # With no branch, since that could not be predicted: a NONE is stored too, but not counted.
    group[np.uint64(size)], fired[np.uint64(place)] = cell, NONE
    return size + (cell != NONE)


@kernel
def gather_group(layer: Layer, fired: NDArray, group: NDArray, places: NDArray, column: int, row: int) -> Group:
    """Takes the group of a fired cell off the map. Cells touch by a side or, without counts, also by a corner."""
    pitch = layer.columns + 2
    left, right, top, bottom = column, column, row, row
    visited, size = 0, take_cell(group, 0, fired, fired_at(layer, column, row))
    while visited < size:
        cell = group[np.uint64(visited)]
        column, row = places[cell, X], places[cell, Y]
        left, right, bottom = min(left, column), max(right, column), max(bottom, row)
        here = fired_at(layer, column, row)
        size = take_cell(group, size, fired, here - pitch)
        size = take_cell(group, size, fired, here - 1)
        size = take_cell(group, size, fired, here + 1)
        size = take_cell(group, size, fired, here + pitch)
        if not layer.bins:
            size = take_cell(group, size, fired, here - pitch - 1)
            size = take_cell(group, size, fired, here - pitch + 1)
            size = take_cell(group, size, fired, here + pitch - 1)
            size = take_cell(group, size, fired, here + pitch + 1)
        visited += 1
    return Group(size, (left, top), (right, bottom))


@kernel
def unite_windows(layer: Layer, settings: Settings, group: Group, rejected: np.void, box: np.void) -> bool:
    """Fills in the box, and tells whether it is to be shown."""
    box["x"] = group.first[X] * layer.stride
    box["y"] = group.first[Y] * layer.stride
    box["w"] = min(group.last[X] * layer.stride + layer.window, layer.width) - box["x"]
    box["h"] = min(group.last[Y] * layer.stride + layer.window, layer.height) - box["y"]
    box["score"] = FULL_SCORE * group.size // (group.size + EVEN_ODDS_WINDOWS)
    box["id"], box["vx"], box["vy"] = NO_ID, 0, 0
    if box["w"] * box["h"] >= settings.min_area:
        return True
    places = (group.last[X] - group.first[X] + 1) * (group.last[Y] - group.first[Y] + 1)
    is_solid = group.size >= STRONG_WINDOWS and 4 * group.size >= STRONG_QUARTERS * places
    rejected["min_area"] += 1
    rejected["min_area_strong"] += is_solid and 2 * places <= layer.columns * layer.rows  # a flood is solid too
    return False


@kernel
def end_frame(
    layer: Layer, settings: Settings, state: State, cells: Cells, start: int, stop: int, frame: int, boxes: NDArray
) -> int:
    """Fills in the boxes of the frame whose cells run from `start` up to `stop`, and gives their number."""
    totals, count = state.totals[0], 0
    totals["pieces_found"] = totals["piece_count"] = 0
    if layer.bins:
        frames, totals["frame"] = frame - totals["frame"], frame
        predict_tracks(layer, state, frames)
        shelter_cells(layer, state)
        sift_cells(layer, state, cells, start, stop)
        learn_clutter(layer, settings, state, frames)
    for seed in range(start, stop):
        column, row = cells.places[seed, X], cells.places[seed, Y]
        if state.fired[fired_at(layer, column, row)] == NONE:
            continue
        group = gather_group(layer, state.fired, state.group, cells.places, column, row)
        if layer.bins:
            cut_group(layer, settings, state, cells, group)
        else:
            count += unite_windows(layer, settings, group, totals["rejected"], boxes[count])
    if layer.bins:
        sort_pieces(state.pieces, state.heap, totals["piece_count"])
        follow_pieces(layer, settings, state)
        count = report_tracks(layer, settings, state, boxes)
    return count
