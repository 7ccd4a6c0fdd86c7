"""The convolution layer: the fast twin of `plain.convolution`."""

from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn_model.background import Background, end_frame, learn, levels_by_place, new_background
from snn_rpn_model.branchless import choose
from snn_rpn_model.spec.background import GRADE_SHIFT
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
        self._background = new_background(config, len(self._neurons)) if config.adapts else None
        self._time = (0, 1)  # the tick and the frame

    @property
    def saturated_frames(self) -> int:
        return int(self._background.sensor[0]["saturated_frames"]) if self._background else 0

    def background_levels(self) -> NDArray[np.int64] | None:
        if not self._background:
            return None
        return levels_by_place(self._background)[:-1].reshape(-1, self._pitch)[:-1, :-1]  # without the spares

    @property
    def median(self) -> int:
        return int(self._background.sensor[0]["median"]) if self._background else 0

    @property
    def settled_neurons(self) -> int:
        return int(self._background.habits["settled"].sum()) if self._background else 0

    def feed(self, inputs: Spikes) -> Spikes:
        layer = (self._neurons, self._pitch, self._decay, *self._codes, self._background)
        arguments = (inputs.places, inputs.runs, self._unsent, *self._time, *layer)
        fired, grades, runs, self._unsent, self._time = _convolve(*arguments)
        return Spikes(fired, runs, self._pitch, grades if self._background else None)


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


@njit(cache=True)
def _poll(
    background: Background, tick: int, last_tick: int, neurons: NDArray, decay: NDArray, currents: NDArray
) -> None:
    """The polls of the ticks after this one, up to the last."""
    sensor, rules = background.sensor[0], background.rules
    for now in range(tick + 1, last_tick + 1):
        left, saturated = rules.visits, 0
        while left:  # twice, if the poll comes to the end of its round
            habits = background.habits[sensor["next"] : sensor["next"] + left]
            for index in range(len(habits)):
                _, currents[index] = _decayed(neurons[habits[index]["place"]], now, decay)
            saturated += learn(background, habits, currents)
            left, sensor["next"] = left - len(habits), (sensor["next"] + len(habits)) % len(background.habits)
        sensor["median"] = sensor["estimate"] >> rules.median_fraction_bits
        sensor["saturated"] |= saturated >= rules.least_saturated_visits


@njit(cache=True, nogil=True)
def _convolve(
    inputs: NDArray,
    input_runs: NDArray,
    unsent: NDArray,
    tick: int,
    frame: int,
    neurons: NDArray,
    pitch: int,
    decay: NDArray,
    weight: np.uint32,
    threshold: np.uint32,
    most: np.uint32,
    lateral_weight: int | None,
    background: Background | None,
) -> tuple[NDArray, NDArray, NDArray, NDArray, tuple[int, int]]:
    """Gives the neurons that fire, their grades and runs, those with neighbours still to excite, and the time."""
    fired, runs = np.empty(len(unsent) + len(inputs) + 1, np.uint32), input_runs.copy()
    fired[: len(unsent)] = unsent
    grades = np.empty(len(fired), np.uint8)
    sent, count = np.uint64(0), np.uint64(len(unsent))
    if background is not None:
        currents = np.empty(background.rules.visits, np.int64)
        own_grades, thresholds = background.grades, background.thresholds
    for run in runs:
        if background is not None and run["frame"] > frame:
            end_frame(background)
        frame = run["frame"]
        if run["layer_tick"] > tick:
            if lateral_weight is not None:
                _excite_neighbours(fired[sent:count], tick + 1, neurons, pitch, decay, lateral_weight, most)
            if background is not None:
                _poll(background, tick, run["layer_tick"], neurons, decay, currents)
            sent, tick = count, run["layer_tick"]
        if background is not None:
            median_grade = np.uint8(background.sensor[0]["median"] >> GRADE_SHIFT)
        start, run["start"] = run["start"], count - np.uint64(len(unsent))
        for which in range(start, run["stop"]):
            place = inputs[which]
            neuron = neurons[place]
            potential, current = _decayed(neuron, tick, decay)
            if background is not None:
                grades[count] = grade = choose(own_grades[place] > median_grade, own_grades[place], median_grade)
                threshold = thresholds[grade]
                potential = choose(potential < most, potential, most)  # a fixed threshold does this by itself
            fires = potential >= threshold
            neuron["potential"] = choose(fires, 0, potential)
            neuron["current"] = choose(np.uint32(current + weight) < most, current + weight, most)
            neuron["tick"] = tick
            fired[count] = place  # kept only if it fires
            count += np.uint64(fires)
        run["stop"] = count - np.uint64(len(unsent))
    return fired[len(unsent) : count], grades[len(unsent) : count], runs, fired[sent:count].copy(), (tick, frame)
