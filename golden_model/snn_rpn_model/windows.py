"""Each pixel's spike goes to the one, two or four neurons whose windows hold the pixel."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Axis
from snn_rpn_model.spikes import Spikes, neuron_pitch, pixel_x_bits

WINDOWS = np.dtype([("first", np.uint32), ("two", np.uint32)])  # `two`: the next window holds the pixel as well


class Windows:
    def __init__(self, config: Config) -> None:
        self._x_bits, self._pitch = np.uint64(pixel_x_bits(config)), neuron_pitch(config)
        self._windows = (_windows_by_pixel(config.x, 1), _windows_by_pixel(config.y, self._pitch))

    def feed(self, spikes: Spikes) -> Spikes:
        inputs, runs = _fan_out(spikes.places, spikes.runs, self._x_bits, *self._windows, np.uint64(self._pitch))
        return Spikes(inputs, runs, self._pitch)


@lru_cache
def _windows_by_pixel(axis: Axis, pitch: int) -> NDArray[np.void]:
    pixel = np.arange(axis.pixels)
    first, last = np.maximum((pixel - axis.overlap) // axis.stride, 0), pixel // axis.stride
    windows = np.empty(axis.pixels, WINDOWS)
    windows["first"], windows["two"] = first * pitch, last - first
    return windows


@njit(cache=True, nogil=True)
def _fan_out(
    pixels: NDArray, pixel_runs: NDArray, x_bits: np.uint64, windows_x: NDArray, windows_y: NDArray, pitch: np.uint64
) -> tuple[NDArray, NDArray]:
    inputs, runs, count, one = np.empty(4 * len(pixels), np.uint32), pixel_runs.copy(), np.uint64(0), np.uint64(1)
    for run in runs:
        start, run["start"] = run["start"], count
        for spike in range(start, run["stop"]):
            across, down = windows_x[pixels[spike] & (one << x_bits) - one], windows_y[pixels[spike] >> x_bits]
            first, columns, tall = across["first"] + down["first"], across["two"] + one, down["two"]
            # All four are written, and those that do not count are overwritten: a branch here is unpredictable.
            inputs[count], inputs[count + one] = first, first + one
            inputs[count + columns], inputs[count + columns + one] = first + pitch, first + pitch + one
            count += columns << tall
        run["stop"] = count
    return inputs[:count], runs
