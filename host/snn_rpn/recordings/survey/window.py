"""About a second of events, summed by pixel, and by time in each of a few zones."""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.formats import Events

BIN_US = 256
BINS = 4096
WINDOW_US = BINS * BIN_US
ZONES_ACROSS = 6
ZONES = ZONES_ACROSS**2

# A steady pixel is far above the noise...
LEAST_EVENTS = 5
TIMES_THE_NOISE = 3
# ...and either never keeps one waiting, or bunches its events little more than chance does.
SHORT_WAIT_US = 40_000
MOST_BUNCHING = 1.5

_PIXEL = np.dtype([("events", np.int32), ("latest_us", np.int32), ("squared_gaps", np.float32), ("zone", np.int32)])


class Window:
    def __init__(self, is_seen: NDArray) -> None:
        height, width = is_seen.shape
        zone_rows, zone_columns = (np.arange(side) * ZONES_ACROSS // side for side in (height, width))
        self._pixels = np.zeros(is_seen.shape, _PIXEL)
        self._pixels["zone"] = zone_rows[:, None] * ZONES_ACROSS + zone_columns
        self._series = np.zeros((BINS, ZONES, 2), np.float32)
        self._start_us: int | None = None
        self._is_empty = True
        self.filled_us = 0  # from its start to its latest event
        self.zone_pixels = self.sum_by_zone(is_seen)

    def fill(self, events: Events) -> Events:
        """Skips the events before the window, and gives back those after it."""
        if self._is_empty:
            if self._start_us is not None:
                events = events[bisect_left(events["t"], self._start_us) :]
            if not len(events):
                return events
            self._is_empty = False
            self._start_us = int(events["t"][0])  # so a long silence costs nothing, and is no evidence
        assert self._start_us is not None
        inside = bisect_left(events["t"], self._start_us + WINDOW_US)
        if inside:
            _add(events[:inside], self._start_us, self._pixels, self._series)
            self.filled_us = int(events["t"][inside - 1]) - self._start_us
        return events[inside:]

    def move_on(self, step_us: int) -> None:
        assert self._start_us is not None
        self._start_us += step_us
        self._is_empty, self.filled_us = True, 0
        _clear(self._pixels.ravel())
        self._series[:] = 0

    @property
    def counts(self) -> NDArray:
        return self._pixels["events"]

    def series(self, duration_us: int) -> NDArray:
        """Counts by bin of time, zone and polarity."""
        return self._series[: max(duration_us // BIN_US, 1)]

    def sum_by_zone(self, is_chosen: NDArray) -> NDArray:
        return np.bincount(self._pixels["zone"][is_chosen], minlength=ZONES)

    def steady_pixels(self, noise_hz: float, duration_us: int) -> tuple[NDArray, ...]:
        """The rows and columns of the pixels that were busy all through the window."""
        noise = noise_hz * duration_us / 1e6
        least = max(LEAST_EVENTS, TIMES_THE_NOISE * noise, noise + 4 * noise**0.5)
        places = np.flatnonzero(self.counts >= least)
        busy = self._pixels.ravel()[places]
        # From a random moment to the pixel's next event. For events at random, this equals their mean gap.
        last_gap_us = (duration_us - busy["latest_us"]).astype(float)
        wait_us = (busy["squared_gaps"] + last_gap_us**2) / (2 * duration_us)
        is_steady = wait_us <= np.maximum(SHORT_WAIT_US, MOST_BUNCHING * duration_us / busy["events"])
        return np.unravel_index(places[is_steady], self._pixels.shape)


@njit(cache=True, nogil=True)
def _add(events: Events, start_us: int, pixels: NDArray, series: NDArray) -> None:
    for event in events:
        t_us = event.t - start_us
        pixel = pixels[event.y, event.x]
        pixel.events += 1
        pixel.squared_gaps += np.float32(t_us - pixel.latest_us) ** 2
        pixel.latest_us = t_us
        series[t_us // BIN_US, pixel.zone, min(event.p, 1)] += 1


@njit(cache=True, nogil=True)
def _clear(pixels: NDArray) -> None:
    for pixel in pixels:
        pixel.events = pixel.latest_us = pixel.squared_gaps = 0
