"""The clustering layer: each frame's adjacent proposals become one box."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import BOX, Boxes, Proposals
from snn_rpn_model.spec.geometry import Axis

TRIM_BITS = 10


class Clustering:
    def __init__(self, config: Config, origin_us: int) -> None:
        self._config = config
        self._origin_us = origin_us
        self._edges = (_bin_edges(config.x), _bin_edges(config.y))

    def feed(self, proposals: Proposals) -> Boxes:
        """The boxes of whole frames, in the order of each cluster's first proposal."""
        config = self._config
        boxes = np.empty(len(proposals), BOX)
        layer = (config.x.neurons, config.y.neurons, config.window, config.stride)
        limits = (round(config.trim * 2**TRIM_BITS), config.min_area)
        boxes = boxes[: _cluster(proposals, proposals["counts"], *layer, *self._edges, *limits, boxes)].copy()
        boxes["t_us"] = self._origin_us + (boxes["frame"] - 1) * config.frame_us
        return boxes


def _bin_edges(axis: Axis) -> NDArray[np.int64]:
    """The first pixel of each bin along the sensor, and the end of the last."""
    cell, within = np.divmod(np.arange(axis.neurons * axis.bins + 1), axis.bins)
    edges = np.minimum(axis.margin + cell * axis.stride + within * axis.bin_px, axis.pixels)
    edges[0] = 0
    return edges


@njit(cache=True, nogil=True)
def _cluster(
    proposals: Proposals,
    counts: NDArray,
    columns: int,
    rows: int,
    window: int,
    stride: int,
    edges_x: NDArray,
    edges_y: NDArray,
    trim: int,
    min_area: int,
    boxes: Boxes,
) -> int:
    bins = counts.shape[1] // 2
    unclaimed = np.full((rows + 2, columns + 2), -1)
    members = np.empty(rows * columns, np.int64)
    mass_x, mass_y = np.zeros(columns * bins, np.int64), np.zeros(rows * bins, np.int64)
    total = placed = 0
    for seed, first in enumerate(proposals):
        while placed < len(proposals) and proposals[placed]["frame"] == first["frame"]:
            unclaimed[proposals[placed]["row"] + 1, proposals[placed]["column"] + 1] = placed
            placed += 1
        if unclaimed[first["row"] + 1, first["column"] + 1] < 0:
            continue
        unclaimed[first["row"] + 1, first["column"] + 1] = -1
        members[0], size, visited = seed, 1, 0
        left, right, top, bottom = columns, 0, rows, 0
        while visited < size:
            member = members[visited]
            visited += 1
            row, column = np.int64(proposals[member]["row"]), np.int64(proposals[member]["column"])
            left, right, top, bottom = min(left, column), max(right, column), min(top, row), max(bottom, row)
            for which in range(bins):
                mass_x[column * bins + which] += counts[member, which]
                mass_y[row * bins + which] += counts[member, bins + which]
            for near_row in range(row, row + 3):
                for near_column in range(column, column + 3):
                    if unclaimed[near_row, near_column] >= 0:
                        members[size] = unclaimed[near_row, near_column]
                        unclaimed[near_row, near_column] = -1
                        size += 1
        if bins:
            x, x_end = _trimmed(mass_x, left * bins, (right + 1) * bins, trim, edges_x)
            y, y_end = _trimmed(mass_y, top * bins, (bottom + 1) * bins, trim, edges_y)
        else:
            x, x_end = left * stride, min(right * stride + window, edges_x[-1])
            y, y_end = top * stride, min(bottom * stride + window, edges_y[-1])
        if (x_end - x) * (y_end - y) >= max(min_area, 1):
            box = boxes[total]
            box["frame"], box["x"], box["y"], box["w"], box["h"] = first["frame"], x, y, x_end - x, y_end - y
            total += 1
    return total


@njit(cache=True)
def _trimmed(mass: NDArray, start: int, stop: int, trim: int, edges: NDArray) -> tuple[int, int]:
    """The pixels left once a share of the mass is cut from each end. Clears the mass for the next cluster."""
    whole = mass[start:stop].sum()
    if whole == 0:
        return 0, 0
    cut = (whole * trim) >> TRIM_BITS
    low, outside = start, mass[start]
    while outside <= cut:
        low += 1
        outside += mass[low]
    high, outside = stop - 1, mass[stop - 1]
    while outside <= cut:
        high -= 1
        outside += mass[high]
    mass[start:stop] = 0
    return edges[low], edges[high + 1]
