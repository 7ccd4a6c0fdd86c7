"""The refractory layer: a leaky integrate-and-fire neuron per pixel, dead for a while after it fires."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.tables import COEFFICIENT_FRACTION_BITS, pixel_leak_table
from snn_rpn_model.spikes import Spikes

HALF = 1 << (COEFFICIENT_FRACTION_BITS - 1)


class Refractory:
    def __init__(self, config: Config) -> None:
        self._config = config
        pixels = (config.height, config.width)
        self._wake_tick = np.zeros(pixels, np.int64)
        self._potential = np.zeros(pixels, np.int16)
        self._input_tick = np.zeros(pixels, np.int64)
        self._leak = np.array([*pixel_leak_table(config), 0])  # past the table, nothing is left

    def feed(self, events: Spikes) -> Spikes:
        config = self._config
        integrator = (self._potential, self._input_tick, self._leak)
        codes = (config.dead_ticks, config.pixel_weight_code, config.pixel_threshold_code)
        return _filter(events, self._wake_tick, *integrator, *codes)


@njit(cache=True, nogil=True)
def _filter(
    events: Spikes,
    wake_tick: NDArray,
    potential: NDArray,
    input_tick: NDArray,
    leak: NDArray,
    dead_ticks: int,
    weight: int,
    threshold: int,
) -> Spikes:
    xs, ys, runs = np.empty_like(events.x), np.empty_like(events.y), events.runs.copy()
    count = np.uint64(0)
    for run in runs:
        now, start, stop = run["tick"], np.uint64(run["start"]), np.uint64(run["stop"])
        run["start"] = count
        for index in range(start, stop):
            x, y = events.x[index], events.y[index]
            wake = wake_tick[y, x]
            fires = now >= wake
            # Where one event is enough to fire, the potential never leaves 0.
            if threshold > weight and fires:
                age = min(now - input_tick[y, x], len(leak) - 1)
                charged = ((potential[y, x] * leak[age] + HALF) >> COEFFICIENT_FRACTION_BITS) + weight
                fires = charged >= threshold
                potential[y, x], input_tick[y, x] = 0 if fires else charged, now
            # No branch on `fires`, which the processor cannot predict.
            wake_tick[y, x] = max(wake, fires * (now + dead_ticks))
            xs[count], ys[count] = x, y
            count += np.uint64(fires)
        run["stop"] = count
    return Spikes(xs[:count], ys[:count], runs)
