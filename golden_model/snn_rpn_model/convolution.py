"""The convolution layer: a leaky integrate-and-fire neuron per window, with exponential synapses.

All of a neuron's synapses decay alike, so it keeps only their sum, the current. Potentials change only from one
tick to the next, so a tick's spikes are tallied per neuron first, and each neuron is then updated once.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Axis
from snn_rpn_model.spec.tables import COEFFICIENT_FRACTION_BITS, decay_table
from snn_rpn_model.spikes import LONG_AGO, Spikes

NEURON = np.dtype([("potential", np.int32), ("current", np.int32), ("tick", np.int64)])
HALF = 1 << (COEFFICIENT_FRACTION_BITS - 1)


class Convolution:
    """Takes pixels' spikes and gives neurons' spikes. A neuron fires at most once in a tick."""

    def __init__(self, config: Config) -> None:
        self._config = config
        # A ring of neurons around the layer takes what falls over its edge. They get no spikes, so never fire.
        self._pitch = config.x.neurons + 2
        self._neurons = np.zeros((config.y.neurons + 2) * self._pitch, NEURON)
        self._neurons["tick"] = LONG_AGO
        self._tally = np.zeros(len(self._neurons), np.int32)
        self._windows = (_windows_by_pixel(config.x, 1), _windows_by_pixel(config.y, self._pitch))
        self._decay = np.array([*decay_table(config), (0, 0, 0)])  # past the table, nothing is left
        self._unsent = np.empty(0, np.uint32)  # fired in the latest tick, neighbours not yet excited
        self._tick = 0

    def feed(self, spikes: Spikes) -> Spikes:
        config = self._config
        layer = (self._neurons, self._tally, self._pitch, *self._windows, self._decay)
        codes = (config.weight_code, config.threshold_code, config.lateral_weight_code, config.state_max)
        fired, self._unsent = _convolve(spikes, self._unsent, self._tick, *layer, *codes)
        self._tick = int(spikes.runs[-1]["tick"])
        return fired


def _windows_by_pixel(axis: Axis, pitch: int) -> NDArray[np.uint32]:
    """Index offsets of the first and the last window that hold each pixel: often the same one."""
    pixel = np.arange(axis.pixels)
    first, last = np.maximum((pixel - axis.overlap) // axis.stride, 0), pixel // axis.stride
    return ((np.stack([first, last], axis=1) + 1) * pitch).astype(np.uint32)


@njit(cache=True, inline="always")
def _advance(neuron: np.void, now: int, decay: NDArray, most: int) -> None:
    """Equations (1) and (2), from the neuron's last update to now."""
    age = np.uint64(min(now - neuron["tick"], len(decay) - 1))
    leak, charge, fade = decay[age, 0], decay[age, 1], decay[age, 2]
    potential, current = neuron["potential"], neuron["current"]
    neuron["potential"] = min((leak * potential + charge * current + HALF) >> COEFFICIENT_FRACTION_BITS, most)
    neuron["current"] = (fade * current + HALF) >> COEFFICIENT_FRACTION_BITS
    neuron["tick"] = now


@njit(cache=True)
def _excite_neighbours(
    senders: NDArray, now: int, neurons: NDArray, pitch: int, decay: NDArray, weight: int, most: int
) -> None:
    """Lateral excitation. It only adds current: a neuron still needs an input spike to fire."""
    for sender in senders:
        for step in (-pitch - 1, -pitch, -pitch + 1, -1, 1, pitch - 1, pitch, pitch + 1):
            neuron = neurons[sender + step]
            _advance(neuron, now, decay, most)
            neuron["current"] = min(neuron["current"] + weight, most)


@njit(cache=True, nogil=True)
def _convolve(
    spikes: Spikes,
    unsent: NDArray,
    tick: int,
    neurons: NDArray,
    tally: NDArray,
    pitch: int,
    windows_x: NDArray,
    windows_y: NDArray,
    decay: NDArray,
    weight: int,
    threshold: int,
    lateral_weight: int,
    most: int,
) -> tuple[Spikes, NDArray]:
    runs = spikes.runs.copy()
    reached = np.empty(len(neurons), np.uint32)
    fired = np.empty(len(unsent) + 4 * len(spikes.x) + 1, np.uint32)
    fired[: len(unsent)] = unsent
    sent, count = 0, len(unsent)
    for run in runs:
        if run["tick"] > tick:
            if lateral_weight:
                _excite_neighbours(fired[sent:count], tick + 1, neurons, pitch, decay, lateral_weight, most)
            sent, tick = count, run["tick"]

        # Sums of truth values stand in for branches, which the processor cannot predict here.
        reach = np.uint64(0)
        for spike in range(np.uint64(run["start"]), np.uint64(run["stop"])):
            x, y = spikes.x[spike], spikes.y[spike]
            left, right, top, bottom = windows_x[x, 0], windows_x[x, 1], windows_y[y, 0], windows_y[y, 1]
            wide, tall = left != right, top != bottom
            for index, hit in (
                (top + left, True),
                (top + right, wide),
                (bottom + left, tall),
                (bottom + right, wide & tall),
            ):
                reached[reach] = index
                reach += np.uint64(tally[index] == 0)
                tally[index] += hit

        run["start"] = count - len(unsent)
        for index in reached[:reach]:
            neuron = neurons[index]
            _advance(neuron, tick, decay, most)
            fires = neuron["potential"] >= threshold
            neuron["potential"] *= not fires
            neuron["current"] = min(neuron["current"] + tally[index] * weight, most)
            tally[index] = 0
            fired[np.uint64(count)] = index
            count += fires
        run["stop"] = count - len(unsent)

    indices, row_length = fired[len(unsent) : count], np.uint32(pitch)
    columns, rows = (indices % row_length - 1).astype(np.uint16), (indices // row_length - 1).astype(np.uint16)
    return Spikes(columns, rows, runs), fired[sent:count].copy()
