"""Sorts the pixels that are busy most of the time into rows, columns, lamps and single ones."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from snn_rpn_model.spec.view import Region

LINE_SHARE = 0.4  # of its pixels, beyond that of the lines nearby
NEARBY_LINES = 8
THICKEST_LINE_PX = 3
SHORTEST_LINE_PX = 16
TILE_PX = 16
REACH_PX = 2  # a pixel's neighbours lie within this distance
NEIGHBOURHOOD = (2 * REACH_PX + 1) ** 2
LEAST_LAMP_PIXELS = 4
LEAST_LAMP_HZ = 15
LEAST_HOT_PIXEL_HZ = 10
UNLIKELY = 0.001  # the chance of one false place on the whole sensor
LOOSE_TILES = 8  # with loose pixels in so many tiles, a few may touch by chance
# A place stands out from its surroundings in one of these ways. The busiest leaves of a tree do in neither.
TIMES_THE_SURROUNDINGS = 4
ABOVE_THE_SURROUNDINGS_HZ = 50


class Place(NamedTuple):
    region: Region
    rate_hz: float  # the mean of its busy pixels


@dataclass(frozen=True)
class Places:
    rows: list[Place] = field(default_factory=list)
    columns: list[Place] = field(default_factory=list)
    lamps: list[Place] = field(default_factory=list)


def find_places(is_steady: NDArray, rates_hz: NDArray) -> tuple[Places, NDArray]:
    """The places, and the scattered pixels that belong to none."""
    places, scattered = Places(), is_steady.copy()

    def take(area: tuple[slice, slice], is_member: NDArray | bool = True) -> Place:
        rows, columns = np.nonzero(is_steady[area] & is_member)
        rows, columns = rows + area[0].start, columns + area[1].start
        scattered[rows, columns] = False
        left, top = int(columns.min()), int(rows.min())
        region = (left, top, int(columns.max()) + 1 - left, int(rows.max()) + 1 - top)
        return Place(region, float(rates_hz[rows, columns].mean()))

    # Long lines go first, since they may cross each other and the lamps.
    everything = slice(0, None)
    places.rows.extend(take((rows, everything)) for rows in _long_lines(is_steady))
    places.columns.extend(take((everything, columns)) for columns in _long_lines(is_steady.T))
    for area, is_member in _clusters(scattered & (rates_hz >= LEAST_LAMP_HZ)):
        if not _stands_out(rates_hz[area], is_member):
            continue
        place = take(area, is_member)
        _, _, w, h = place.region
        if h <= THICKEST_LINE_PX and w >= SHORTEST_LINE_PX:
            places.rows.append(place)
        elif w <= THICKEST_LINE_PX and h >= SHORTEST_LINE_PX:
            places.columns.append(place)
        else:
            places.lamps.append(place)
    return places, scattered


def mostly_stand_out(is_chosen: NDArray, rates_hz: NDArray) -> bool:
    """Whether most of these pixels are far above their neighbours."""
    around_hz = np.median(_neighbourhoods(rates_hz, "reflect")[is_chosen], axis=(1, 2))
    return bool(np.mean(rates_hz[is_chosen] >= _standing_out_hz(around_hz)) > 0.5)


def find_hot_pixels(scattered: NDArray, rates_hz: NDArray, flickering_hz: float) -> list[Place]:
    """Those far above their neighbours, and above the rate of a pixel that flickers. The busiest comes first."""
    least_hz = max(LEAST_HOT_PIXEL_HZ, TIMES_THE_SURROUNDINGS * flickering_hz)
    rows, columns = np.nonzero(scattered & (rates_hz >= least_hz))
    if not len(rows):
        return []
    own_hz = rates_hz[rows, columns]
    around_hz = np.quantile(_neighbourhoods(rates_hz, "reflect")[rows, columns], 0.75, axis=(1, 2))
    hot = np.flatnonzero(own_hz >= _standing_out_hz(around_hz))
    busiest_first = hot[np.argsort(-own_hz[hot], kind="stable")]
    return [Place((int(columns[n]), int(rows[n]), 1, 1), float(own_hz[n])) for n in busiest_first]


def _long_lines(is_steady: NDArray) -> list[slice]:
    """Runs of rows that are much fuller than the rows nearby, and far longer than they are thick."""
    length, shares = is_steady.shape[1], is_steady.mean(axis=1)
    nearby = sliding_window_view(np.pad(shares, NEARBY_LINES, "reflect"), 2 * NEARBY_LINES + 1)
    is_line = shares - np.median(nearby, axis=1) >= max(LINE_SHARE, SHORTEST_LINE_PX / length)
    edges = np.flatnonzero(np.diff(is_line, prepend=False, append=False))
    runs = (slice(start, stop) for start, stop in edges.reshape(-1, 2))
    return [run for run in runs if shares[run].mean() * length >= SHORTEST_LINE_PX * (run.stop - run.start)]


def _clusters(is_steady: NDArray) -> list[tuple[tuple[slice, slice], NDArray]]:
    """Each area where steady pixels lie closer than scattered ones would by chance, with its members."""
    rows, columns = np.nonzero(is_steady)
    neighbourhoods = _neighbourhoods(is_steady, "constant")[rows, columns]
    neighbours = neighbourhoods.sum(axis=(1, 2))
    if neighbours.max(initial=0) < LEAST_LAMP_PIXELS:
        return []
    from scipy import ndimage  # slow to import, and most recordings have no lamp

    # What covers over a quarter of the sensor is no lamp, and nor is what lies loose over many tiles.
    is_loose = neighbourhoods[:, 1:-1, 1:-1].sum(axis=(1, 2)) < LEAST_LAMP_PIXELS
    widespread = np.quantile(_tile_shares(rows, columns, is_steady.shape), 0.75)
    loose = np.sort(_tile_shares(rows[is_loose], columns[is_loose], is_steady.shape))[-LOOSE_TILES:][0]
    density = max(widespread, loose)

    cores = np.zeros_like(is_steady)
    cores[rows, columns] = neighbours >= max(LEAST_LAMP_PIXELS, _too_many_for_chance(density, is_steady.size))
    if density**SHORTEST_LINE_PX * is_steady.size < UNLIKELY:  # a line is too thin to crowd a neighbourhood
        for line in ((1, SHORTEST_LINE_PX), (SHORTEST_LINE_PX, 1)):
            cores |= ndimage.binary_opening(is_steady, np.ones(line))
    labels, _ = ndimage.label(ndimage.maximum_filter(cores, 2 * REACH_PX + 1))
    areas = enumerate(ndimage.find_objects(labels), 1)
    return [(area, is_steady[area] & (labels[area] == label)) for label, area in areas]


def _stands_out(rates_hz: NDArray, is_member: NDArray) -> bool:
    return bool(is_member.all() or rates_hz[is_member].mean() >= _standing_out_hz(np.median(rates_hz[~is_member])))


def _standing_out_hz(around_hz: NDArray | np.floating) -> NDArray:
    return np.minimum(TIMES_THE_SURROUNDINGS * around_hz, around_hz + ABOVE_THE_SURROUNDINGS_HZ)


def _tile_shares(rows: NDArray, columns: NDArray, shape: tuple[int, ...]) -> NDArray:
    """How much of each tile these pixels fill."""
    tiles_down, tiles_across = (max(side // TILE_PX, 1) for side in shape)
    tiles = rows * tiles_down // shape[0] * tiles_across + columns * tiles_across // shape[1]
    counts = np.bincount(tiles, minlength=tiles_down * tiles_across)
    return (counts * len(counts) / math.prod(shape)).clip(max=1)


def _too_many_for_chance(density: float, pixels: int) -> int:
    """A number that no neighbourhood of a sensor would hold, were pixels strewn over it with this density."""
    chance = 0.0
    for count in range(NEIGHBOURHOOD, 0, -1):
        chance += math.comb(NEIGHBOURHOOD, count) * density**count * (1 - density) ** (NEIGHBOURHOOD - count)
        if chance * pixels >= UNLIKELY:
            return count + 1
    return 1


def _neighbourhoods(image: NDArray, beyond_the_edge: Literal["reflect", "constant"]) -> NDArray:
    side = 2 * REACH_PX + 1
    return sliding_window_view(np.pad(image, REACH_PX, beyond_the_edge), (side, side))
