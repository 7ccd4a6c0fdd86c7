"""The convolution layer: a leaky integrate-and-fire neuron per window, with exponential synapses.

All of a neuron's synapses decay alike, so it keeps only their sum, the current.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Axis
from snn_rpn_model.spec.tables import COEFFICIENT_FRACTION_BITS, decay_table
from snn_rpn_model.spikes import Spikes

NEURON = np.dtype([("potential", np.int32), ("current", np.int32), ("tick", np.int64)])
DECAY = np.dtype({"names": ["leak", "charge", "fade"], "formats": [np.int64] * 3, "itemsize": 32})
WINDOWS = np.dtype([("first", np.uint32), ("two", np.uint32)])  # `two`: the next window holds the pixel as well
HALF = 1 << (COEFFICIENT_FRACTION_BITS - 1)


class Convolution:
    """Takes pixels' spikes and gives neurons' spikes. A neuron fires at most once in a tick."""

    def __init__(self, config: Config) -> None:
        self._config = config
        # A ring of neurons around the layer takes what falls over its edge. They get no spikes, so never fire.
        self._pitch = config.x.neurons + 2
        rows, columns = np.divmod(np.arange((config.y.neurons + 2) * self._pitch), self._pitch)
        self._columns, self._rows = (columns - 1).astype(np.uint16), (rows - 1).astype(np.uint16)
        self._neurons = np.zeros(len(rows), NEURON)
        self._windows = (_windows_by_pixel(config.x, 1), _windows_by_pixel(config.y, self._pitch))
        self._decay = np.array([*decay_table(config), (0, 0, 0)], DECAY)  # past the table, nothing is left
        self._codes = (config.weight_code, config.threshold_code, config.lateral_weight_code, config.state_max)
        self._unsent = np.empty(0, np.uint32)  # fired in the latest tick, neighbours not yet excited
        self._tick = 0

    def feed(self, spikes: Spikes) -> Spikes:
        inputs, runs = _fan_out(spikes, *self._windows, self._pitch)
        layer = (self._neurons, self._pitch, self._decay)
        fired, self._unsent = _convolve(inputs, runs, self._unsent, self._tick, *layer, *self._codes)
        self._tick = int(runs[-1]["tick"])
        return _by_position(fired, runs, self._columns, self._rows)


def _windows_by_pixel(axis: Axis, pitch: int) -> NDArray[np.void]:
    pixel = np.arange(axis.pixels)
    first, last = np.maximum((pixel - axis.overlap) // axis.stride, 0), pixel // axis.stride
    windows = np.empty(axis.pixels, WINDOWS)
    windows["first"], windows["two"] = (first + 1) * pitch, last - first
    return windows


@njit(cache=True, nogil=True)
def _fan_out(spikes: Spikes, windows_x: NDArray, windows_y: NDArray, pitch: int) -> tuple[NDArray, NDArray]:
    """The neuron that each input reaches: one, two or four for a spike."""
    inputs, runs, count = np.empty(4 * len(spikes.x), np.uint32), spikes.runs.copy(), np.uint64(0)
    for run in runs:
        start, run["start"] = np.uint64(run["start"]), count
        for spike in range(start, np.uint64(run["stop"])):
            across, down = windows_x[spikes.x[spike]], windows_y[spikes.y[spike]]
            first, wide, tall = across["first"] + down["first"], across["two"], down["two"]
            # All four are written, and those that do not count are overwritten: a branch here is unpredictable.
            inputs[count] = first
            count += np.uint64(1)
            inputs[count] = first + 1
            count += wide
            inputs[count] = first + pitch
            count += tall
            inputs[count] = first + pitch + 1
            count += wide & tall
        run["stop"] = count
    return inputs, runs


@njit(cache=True, inline="always")
def _decayed(neuron: np.void, now: int, decay: NDArray) -> tuple[int, int]:
    """Equations (1) and (2): the potential and the current now, from those at the neuron's last update."""
    step = decay[min(np.uint64(now - neuron["tick"]), np.uint64(len(decay) - 1))]
    potential, current = neuron["potential"], neuron["current"]
    return (
        (step["leak"] * potential + step["charge"] * current + HALF) >> COEFFICIENT_FRACTION_BITS,
        (step["fade"] * current + HALF) >> COEFFICIENT_FRACTION_BITS,
    )


@njit(cache=True)
def _excite_neighbours(
    senders: NDArray, now: int, neurons: NDArray, pitch: int, decay: NDArray, weight: int, most: int
) -> None:
    """Lateral excitation. It only adds current: a neuron still needs an input spike to fire."""
    for sender in senders:
        for step in (-pitch - 1, -pitch, -pitch + 1, -1, 1, pitch - 1, pitch, pitch + 1):
            neuron = neurons[sender + step]
            potential, current = _decayed(neuron, now, decay)
            neuron["potential"], neuron["current"] = min(potential, most), min(current + weight, most)
            neuron["tick"] = now


@njit(cache=True, nogil=True)
def _convolve(
    inputs: NDArray,
    runs: NDArray,
    unsent: NDArray,
    tick: int,
    neurons: NDArray,
    pitch: int,
    decay: NDArray,
    weight: int,
    threshold: int,
    lateral_weight: int,
    most: int,
) -> tuple[NDArray, NDArray]:
    """Gives the neurons that fire, rewriting `runs` for them, and those whose neighbours are still to be excited."""
    fired = np.empty(len(unsent) + len(inputs) + 1, np.uint32)
    fired[: len(unsent)] = unsent
    sent, count = np.uint64(0), np.uint64(len(unsent))
    for run in runs:
        if run["tick"] > tick:
            if lateral_weight:
                _excite_neighbours(fired[sent:count], tick + 1, neurons, pitch, decay, lateral_weight, most)
            sent, tick = count, run["tick"]
        start, run["start"] = np.uint64(run["start"]), count - np.uint64(len(unsent))
        for which in range(start, np.uint64(run["stop"])):
            index = inputs[which]
            neuron = neurons[index]
            potential, current = _decayed(neuron, tick, decay)
            fires = potential >= threshold  # so this potential needs no saturation
            neuron["potential"] = potential * (not fires)
            neuron["current"] = min(current + weight, most)
            neuron["tick"] = tick
            fired[count] = index  # kept only if it fires
            count += np.uint64(fires)
        run["stop"] = count - np.uint64(len(unsent))
    return fired[len(unsent) : count], fired[sent:count].copy()


@njit(cache=True, nogil=True)
def _by_position(fired: NDArray, runs: NDArray, columns: NDArray, rows: NDArray) -> Spikes:
    return Spikes(columns[fired], rows[fired], runs)
