"""The convolution layer: a leaky integrate-and-fire neuron per window, with exponential synapses.

All of a neuron's synapses decay alike, so it keeps only their sum, the current.
"""

from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn_model.branchless import choose
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.tables import COEFFICIENT_FRACTION_BITS, Decay, decay_table
from snn_rpn_model.spikes import Spikes, neuron_pitch

NEURON = np.dtype([("potential", np.uint32), ("current", np.uint32), ("tick", np.int64)])
DECAY = np.dtype({"names": Decay._fields, "formats": [np.uint32] * 3, "itemsize": 16})
FRACTION_BITS, HALF = np.uint32(COEFFICIENT_FRACTION_BITS), np.uint32(1 << (COEFFICIENT_FRACTION_BITS - 1))


class Convolution:
    """Takes the neurons' inputs and gives their spikes. A neuron fires at most once in a tick."""

    def __init__(self, config: Config) -> None:
        self._pitch = neuron_pitch(config)
        # A spare row takes what falls over the bottom and, by negative indices, the top. It never fires.
        self._neurons = np.zeros((config.y.neurons + 1) * self._pitch + 1, NEURON)
        self._decay = decay_by_gap(config)
        weight, threshold, most = map(np.uint32, (config.weight_code, config.threshold_code, config.state_max))
        self._codes = (weight, threshold, most, config.lateral_weight_code or None)  # None compiles that step away
        self._unsent = np.empty(0, np.uint32)  # fired in the latest tick, neighbours not yet excited
        self._tick = 0

    def feed(self, inputs: Spikes) -> Spikes:
        layer = (self._neurons, self._pitch, self._decay, *self._codes)
        fired, runs, self._unsent, self._tick = _convolve(inputs.places, inputs.runs, self._unsent, self._tick, *layer)
        return Spikes(fired, runs, self._pitch)


@lru_cache
def decay_by_gap(config: Config) -> NDArray[np.void]:
    return np.array([*decay_table(config), (0, 0, 0)], DECAY)  # past the table, nothing is left


@njit(cache=True, inline="always")
def _decayed(neuron: np.void, now: int, decay: NDArray) -> tuple[np.uint32, np.uint32]:
    """Equations (1) and (2): the potential and the current now, from those at the neuron's last update."""
    gap, last = np.uint64(now - neuron["tick"]), np.uint64(len(decay) - 1)
    step = decay[choose(gap < last, gap, last)]
    potential, current = neuron["potential"], neuron["current"]
    return (
        np.uint32(step["leak"] * potential + step["charge"] * current + HALF) >> FRACTION_BITS,
        np.uint32(step["fade"] * current + HALF) >> FRACTION_BITS,
    )


@njit(cache=True)
def _excite_neighbours(
    senders: NDArray, now: int, neurons: NDArray, pitch: int, decay: NDArray, weight: int, most: np.uint32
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
    input_runs: NDArray,
    unsent: NDArray,
    tick: int,
    neurons: NDArray,
    pitch: int,
    decay: NDArray,
    weight: np.uint32,
    threshold: np.uint32,
    most: np.uint32,
    lateral_weight: int | None,
) -> tuple[NDArray, NDArray, NDArray, int]:
    """Gives the neurons that fire and their runs, those whose neighbours are still to be excited, and the tick."""
    fired, runs = np.empty(len(unsent) + len(inputs) + 1, np.uint32), input_runs.copy()
    fired[: len(unsent)] = unsent
    sent, count = np.uint64(0), np.uint64(len(unsent))
    for run in runs:
        if run["tick"] > tick:
            if lateral_weight is not None:
                _excite_neighbours(fired[sent:count], tick + 1, neurons, pitch, decay, lateral_weight, most)
            sent, tick = count, run["tick"]
        start, run["start"] = run["start"], count - np.uint64(len(unsent))
        for which in range(start, run["stop"]):
            place = inputs[which]
            neuron = neurons[place]
            potential, current = _decayed(neuron, tick, decay)
            fires = potential >= threshold  # so this potential needs no saturation
            neuron["potential"] = choose(fires, 0, potential)
            neuron["current"] = choose(np.uint32(current + weight) < most, current + weight, most)
            neuron["tick"] = tick
            fired[count] = place  # kept only if it fires
            count += np.uint64(fires)
        run["stop"] = count - np.uint64(len(unsent))
    return fired[len(unsent) : count], runs, fired[sent:count].copy(), tick
