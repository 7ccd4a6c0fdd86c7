"""Whether events come at a pace that a real scene could have. A wrong unit of time makes it 1,000 times off.

It goes by *close* events: those that follow one at another pixel of their patch sooner than most noise does. Closeness
is counted in events, so it is the same in any unit. How long it takes on the clock is what tells.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.config import MAX_SENSOR_SIDE
from snn_rpn_model.spec.formats import Events

SAMPLE_EVENTS = 1 << 17  # the most that are judged
STEP_EVENTS = 1 << 13  # between looks at whether the pace is proven
EVIDENCE = 50  # close events
PATCH_PX = 8
CHANCE = 1 / 16  # the share of noise that is close; with half as many again, there are objects
# In real scenes a quarter of close events follow within 0.4 ms, or 7 ms in a quiet sensor's noise.
SLOW_OBJECTS_US, SLOW_NOISE_US = 10_000, 250_000
# Half of their pixels' intervals are over 80 µs, even under sparks, whose average pixel is far from busy.
FAST_US, FAST_IF_BUSY_US = 60, 150
BUSY_PIXEL_HZ, BUSY_HZ = 100, 5e6
LONG_US = 30_000_000  # short scenes that step by ms are made by a simulator

_LIMITS_US = np.sort(
    [SLOW_OBJECTS_US, SLOW_NOISE_US, FAST_US, FAST_IF_BUSY_US, 1000 * FAST_US, 1000 * FAST_IF_BUSY_US, np.inf]
)
_STATE = np.dtype([(name, np.int64) for name in ("events", "sum_x", "sum_y", "close", "tick_us")])
_PATCHES = MAX_SENSOR_SIDE // PATCH_PX


class Pace:
    def __init__(self) -> None:
        self.is_over = False  # the pace is proven, or the sample is full
        self._state = np.zeros(1, _STATE)
        self._times = np.empty(SAMPLE_EVENTS + 1, np.int64)  # by an event's number, from 1
        self._last_at_pixel = np.zeros((MAX_SENSOR_SIDE, MAX_SENSOR_SIDE), np.int32)  # only the pages in use are real
        self._last_in_patch = np.zeros((_PATCHES, _PATCHES), np.int32)
        # How long after its neighbour, and after its own pixel's last, each close event came: counts by limit.
        self._waits = np.zeros((2, len(_LIMITS_US)), np.int64)

    def feed(self, events: Events) -> None:
        for start in range(0, len(events), STEP_EVENTS):
            step = events[start : start + STEP_EVENTS]
            _measure(step, self._state, self._times, self._last_at_pixel, self._last_in_patch, self._waits)
            self.is_over = self._state["events"][0] == SAMPLE_EVENTS or self._reading().is_proven
            if self.is_over:
                return

    def fault(self, at_end: bool) -> str | None:
        """A short stretch of any scene looks fast, so that is judged only when no more will be seen."""
        reading = self._reading()
        if reading.is_slow:
            return "the scene would be in slow motion"
        if not reading.count or not (at_end or self.is_over):
            return None
        # By the middle half, which no stray stamp can stretch.
        span_us = 2 * np.ptp(np.quantile(self._times[1 : reading.count + 1 : reading.count // 256 + 1], [0.25, 0.75]))
        if reading.is_fast(span_us):
            return "its pixels would fire faster than real ones"
        is_long = reading.count == SAMPLE_EVENTS or span_us > LONG_US
        if reading.steps_by_ms and is_long and not reading.is_fast(span_us, scale=1000):
            return "time would step by whole ms, as a µs clock does in ns"
        return None

    def _reading(self) -> "_Reading":
        gaps, intervals = (dict(zip(_LIMITS_US.tolist(), row, strict=True)) for row in self._waits.cumsum(1).tolist())
        return _Reading(gaps, intervals, *self._state[0].tolist())


@dataclass(frozen=True)
class _Reading:
    gaps: dict[float, int]  # for each limit, the close events that follow their neighbour within it
    intervals: dict[float, int]  # and those that follow their own pixel's last
    count: int
    sum_x: int
    sum_y: int
    close: int
    tick_us: int  # the least step of the clock

    @property
    def has_objects(self) -> bool:
        return self.close > 1.5 * CHANCE * self.count + EVIDENCE

    @property
    def steps_by_ms(self) -> bool:
        """Roughly, since ns that have been float64 seconds are up to 240 off."""
        return abs(self.tick_us - 1000) < 250

    @property
    def is_slow(self) -> bool:
        limit_us = SLOW_OBJECTS_US if self.has_objects else SLOW_NOISE_US
        return self.close >= EVIDENCE and (self.gaps[limit_us] < self.close / 4 or self.tick_us > SLOW_NOISE_US)

    @property
    def is_proven(self) -> bool:
        is_calm = self.intervals[np.inf] > 2 * self.intervals[FAST_IF_BUSY_US] + EVIDENCE
        return self.has_objects and is_calm and not self.steps_by_ms and not self.is_slow

    def is_fast(self, span_us: float, scale: int = 1) -> bool:
        """If times were divided by `scale`."""
        pixels = (2 * self.sum_x / self.count + 1) * (2 * self.sum_y / self.count + 1)
        is_busy = self.count * 1e6 * scale > max(BUSY_PIXEL_HZ * pixels, BUSY_HZ) * span_us
        quick = self.intervals[scale * (FAST_IF_BUSY_US if is_busy else FAST_US)]
        return self.has_objects and quick > max(self.intervals[np.inf], EVIDENCE) / 2


@njit(cache=True, nogil=True)
def _measure(
    events: Events, states: NDArray, times: NDArray, last_at_pixel: NDArray, last_in_patch: NDArray, waits: NDArray
) -> None:
    state = states[0]
    for event in events:
        t, x, y = event.t, np.int64(event.x), np.int64(event.y)
        if state.events == SAMPLE_EVENTS:
            break
        if max(x, y) >= MAX_SENSOR_SIDE:
            continue
        state.events += 1
        number = state.events
        state.sum_x += x
        state.sum_y += y
        own, neighbour = last_at_pixel[y, x], last_in_patch[y // PATCH_PX, x // PATCH_PX]
        times[number], last_at_pixel[y, x], last_in_patch[y // PATCH_PX, x // PATCH_PX] = t, number, number
        step = abs(t - times[max(number - 1, 1)])
        if step > 0 and (step < state.tick_us or state.tick_us == 0):
            state.tick_us = step

        # Twice the mean stands for the sensor's side, which a stray coordinate then cannot stretch.
        scale = 2 / (number * PATCH_PX)
        patches = (state.sum_x * scale + 1) * (state.sum_y * scale + 1)
        if neighbour != own and number - neighbour <= CHANCE * patches:
            state.close += 1
            _count(waits[0], t - times[neighbour])  # disorder is for the sanitiser to judge
            if own and t > times[own]:  # a coarse clock hides short intervals
                _count(waits[1], t - times[own])


@njit(cache=True)
def _count(counts: NDArray, wait_us: int) -> None:
    index = 0
    while wait_us > _LIMITS_US[index]:
        index += 1
    counts[index] += 1
