"""The noise of a typical pixel: the mean of what is left once all that chance cannot explain is set aside."""

import math
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.survey.window import BIN_US, ZONES
from snn_rpn_model.compiling import njit

TILE_PX = 16
ROUNDS = 3
BINS_PER_STEP = 4  # about a millisecond, which is shorter than the rest between two bursts


def noise_hz(counts: NDArray, is_seen: NDArray, duration_us: int) -> float:
    """Sets aside the busy pixels, such as hot or flickering ones, then the busy tiles, which hold objects."""
    mean = _quiet_mean(counts[::3, ::3][is_seen[::3, ::3]], 1)  # a first guess, from a sample
    for _ in range(2):
        events, pixels = _sum_tiles(counts, is_seen, _most_by_chance(mean))
        mean = _quiet_mean(events[pixels > 0], pixels[pixels > 0])
    return mean * 1e6 / duration_us


def noise_between_bursts_hz(series: NDArray, zone_pixels: NDArray) -> float:
    """Bursts on other pixels each time look like noise to `noise_hz`. This takes the quiet moments of quiet zones."""
    zones, steps = zone_pixels > 0, len(series) // BINS_PER_STEP
    if not steps:
        return 0
    by_step = _sum_steps(series, steps)[:, zones]
    by_pixel = by_step.sum(axis=0) / zone_pixels[zones]
    is_quiet = by_pixel <= np.median(by_pixel)
    events_per_step = _quiet_mean(by_step[:, is_quiet].sum(axis=1), 1)
    return events_per_step * 1e6 / (BINS_PER_STEP * BIN_US) / zone_pixels[zones][is_quiet].sum()


def _quiet_mean(counts: NDArray, sizes: NDArray | int) -> float:
    """Events for each unit of size, over the counts that a Poisson process near their lower quartile could give."""
    if not len(counts):
        return 0
    each_size = np.broadcast_to(sizes, counts.shape)
    mean = float(np.quantile(counts / each_size, 0.25))
    for _ in range(ROUNDS):
        is_quiet = counts <= _most_by_chance(mean * sizes)
        mean = counts[is_quiet].sum() / each_size[is_quiet].sum()
    return mean


def _most_by_chance(mean: Any) -> Any:
    return mean + 3 * np.sqrt(mean) + 2


@njit(cache=True, nogil=True)
def _sum_tiles(counts: NDArray, is_seen: NDArray, most: float) -> tuple[NDArray, NDArray]:
    """The events and the number of the pixels that have at most `most`."""
    height, width = counts.shape
    events = np.zeros((height // TILE_PX + 1, width // TILE_PX + 1), np.int64)
    pixels = np.zeros_like(events)
    for y in range(height):
        for x in range(width):
            if is_seen[y, x] and counts[y, x] <= most:
                events[y // TILE_PX, x // TILE_PX] += counts[y, x]
                pixels[y // TILE_PX, x // TILE_PX] += 1
    return events, pixels


def _sum_steps(series: NDArray, steps: int) -> NDArray:
    by_polarity = series[: steps * BINS_PER_STEP].reshape(steps, BINS_PER_STEP, ZONES, 2).sum(axis=1)
    return by_polarity[..., 0] + by_polarity[..., 1]


class Median:
    """Of rates, to 1%, in memory that has a bound however many they are."""

    def __init__(self) -> None:
        self._weights: Counter[float] = Counter()

    def add(self, rate_hz: float, weight: int) -> None:
        self._weights[math.exp(round(math.log(rate_hz), 2)) if rate_hz > 0 else 0] += weight

    @property
    def value(self) -> float | None:
        if not self._weights:
            return None
        return float(np.quantile(list(self._weights), 0.5, weights=list(self._weights.values()), method="inverted_cdf"))
