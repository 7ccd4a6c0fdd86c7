"""The convolution layer: the fast twin of `plain.convolution`."""

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.background import SETTLED, Background, end_frame, levels_by_place, new_background, poll
from snn_rpn_model.branchless import choose
from snn_rpn_model.compiling import njit
from snn_rpn_model.decay import NEURON, decay_by_gap, decayed
from snn_rpn_model.spec.background import GRADE_SHIFT
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spikes import Spikes, neuron_pitch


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
        return int(np.count_nonzero(self._background.habits & SETTLED)) if self._background else 0

    def feed(self, inputs: Spikes) -> Spikes:
        layer = (self._neurons, self._pitch, self._decay, *self._codes, self._background)
        arguments = (inputs.places, inputs.runs, self._unsent, *self._time, *layer)
        fired, grades, runs, self._unsent, self._time = _convolve(*arguments)
        return Spikes(fired, runs, self._pitch, grades if self._background else None)


@njit(cache=True)
def _excite_neighbours(
    senders: NDArray, now: int, neurons: NDArray, pitch: int, decay: NDArray, weight: int, most: np.uint32
) -> None:
    """Lateral excitation. It only adds current: a neuron still needs an input spike to fire."""
    for sender in senders:
        for step in (-pitch - 1, -pitch, -pitch + 1, -1, 1, pitch - 1, pitch, pitch + 1):
            neuron = neurons[sender + step]
            potential, current = decayed(neuron, now, decay)
            neuron["potential"], neuron["current"] = min(potential, most), min(current + weight, most)
            neuron["tick"] = now


@njit(cache=True)
def _integrate(
    inputs: NDArray,
    start: np.uint64,
    stop: np.uint64,
    tick: int,
    neurons: NDArray,
    decay: NDArray,
    weight: np.uint32,
    threshold: np.uint32,
    own_thresholds: NDArray | None,
    most: np.uint32,
    fired: NDArray,
    count: np.uint64,
) -> np.uint64:
    """One tick's inputs. Adds the neurons that fire to the `count` in `fired`, and gives their new number."""
    for which in range(start, stop):
        place = inputs[which]
        neuron = neurons[place]
        potential, current = decayed(neuron, tick, decay)
        fires = potential >= threshold
        if own_thresholds is not None:
            potential = choose(potential < most, potential, most)  # a fixed threshold does this by itself
            fires = (potential >= threshold) & (potential >= own_thresholds[place])
        neuron["potential"] = choose(fires, 0, potential)
        neuron["current"] = choose(np.uint32(current + weight) < most, current + weight, most)
        neuron["tick"] = tick
        fired[count] = place  # kept only if it fires
        count += np.uint64(fires)
    return count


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
        own_grades, own_thresholds, thresholds = background.grades, background.own_thresholds, background.thresholds
    for run in runs:
        if background is not None and run["frame"] > frame:
            end_frame(background)
        frame = run["frame"]
        if run["layer_tick"] > tick:
            if lateral_weight is not None:
                _excite_neighbours(fired[sent:count], tick + 1, neurons, pitch, decay, lateral_weight, most)
            if background is not None:
                poll(background, tick, run["layer_tick"], neurons, decay)
            sent, tick = count, run["layer_tick"]
        first, start, stop = count, run["start"], run["stop"]
        if background is None:
            count = _integrate(inputs, start, stop, tick, neurons, decay, weight, threshold, None, most, fired, count)
        else:
            median_grade = np.uint8(background.sensor[0]["median"] >> GRADE_SHIFT)
            least = thresholds[median_grade]
            count = _integrate(
                inputs, start, stop, tick, neurons, decay, weight, least, own_thresholds, most, fired, count
            )
            for index in range(first, count):
                grades[index] = max(own_grades[fired[index]], median_grade)
        run["start"] = first - np.uint64(len(unsent))
        run["stop"] = count - np.uint64(len(unsent))
    return fired[len(unsent) : count], grades[len(unsent) : count], runs, fired[sent:count].copy(), (tick, frame)
