"""The paper to the letter: floating point, true event times, a conductance per synapse, and Algorithm 1.

It is written to be read beside the paper, and to measure what the golden model's integers and ticks cost.
Like the paper it has a fixed threshold and an exact dead time, whatever `deviations` and `pixel_bits` say.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.compiling import njit
from snn_rpn_model.proposals import ProposalBuffer
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import EVENT, Events, Proposals
from snn_rpn_model.spikes import RUN, Spikes, neuron_pitch, pixel_x_bits

# Equation (4) counts two numbers for each neuron and each synapse: a value, and the time that it had that value.
STATE = np.dtype([("value", np.float64), ("t_us", np.float64)])


class Parameters(NamedTuple):
    """Of the convolution layer."""

    window: int
    stride: int
    tau_m_us: float
    tau_g_us: float
    weight: float
    lateral_weight: float
    v_threshold: float
    v_rest: float
    v_reset: float
    resistance: float
    exact: bool


class Layer(NamedTuple):
    """Arrays of STATE, by row and column."""

    potentials: NDArray
    synapses: NDArray  # from each pixel; the windows that share a pixel share its conductance
    lateral_synapses: NDArray  # from each neuron to its neighbours


class Reference:
    """A core like `Network`. It takes one Euler step per spike, or with `exact` solves equations (1) and (2).

    `v_rest`, `v_reset` and `resistance` are those of the convolution layer.
    """

    def __init__(
        self,
        config: Config,
        origin_us: int,
        *,
        exact: bool = False,
        v_rest: float = 0.0,
        v_reset: float = 0.0,
        resistance: float = 1.0,
    ) -> None:
        self._config = config
        self._origin_us = origin_us
        self._parameters = Parameters(
            window=config.window,
            stride=config.stride,
            tau_m_us=config.tau_m_ms * 1000,
            tau_g_us=config.tau_g_ms * 1000,
            weight=config.weight,
            lateral_weight=config.lateral_weight,
            v_threshold=config.threshold,
            v_rest=float(v_rest),
            v_reset=float(v_reset),
            resistance=float(resistance),
            exact=exact,
        )
        pixels, neurons = (config.height, config.width), (config.y.neurons, config.x.neurons)
        self._pixels = np.zeros(pixels, STATE)
        self.layer = Layer(np.zeros(neurons, STATE), np.zeros(pixels, STATE), np.zeros(neurons, STATE))
        self.layer.potentials["value"] = v_rest
        self._proposals = ProposalBuffer(config)
        self._now_us, self._frame = 0, 1
        self.stats = {"events": 0, "dropped": 0, "refractory_spikes": 0, "convolution_spikes": 0}

    def feed(self, events: Events) -> Proposals:
        config = self._config
        t_us = np.maximum.accumulate(np.append(self._now_us, events["t"] - self._origin_us))  # late events arrive now
        self._now_us = t_us[-1]
        inside = (events["x"] < config.width) & (events["y"] < config.height)
        t_us, x, y = t_us[1:][inside], events["x"][inside], events["y"][inside]

        pixel = (config.pixel_tau_ms * 1000, config.pixel_threshold, config.dead_time_ms * 1000, self._parameters.exact)
        fired = refractory_layer(t_us, x, y, self._pixels, *pixel)
        t_us, x, y = t_us[fired], x[fired], y[fired]
        proposals = convolution_layer(t_us, x, y, self.layer, self._parameters)
        causes, columns, rows = np.array(proposals, int).reshape(-1, 3).T

        counts = (len(events), len(events) - len(fired), len(t_us), len(causes))
        self.stats = {name: total + count for (name, total), count in zip(self.stats.items(), counts, strict=True)}
        frames = np.maximum(t_us // config.frame_us + 1, self._frame)
        self._frame = max(self._frame, self._now_us // config.frame_us + 1)
        spanned = np.union1d(frames, self._frame)
        return self._proposals.feed(
            _by_frame(x, y, 2 ** pixel_x_bits(config), frames, spanned),
            _by_frame(columns, rows, neuron_pitch(config), frames[causes], spanned),
        )

    def advance(self, t_us: int) -> Proposals:
        self._now_us = max(self._now_us, t_us - self._origin_us)
        return self.feed(np.empty(0, EVENT))

    def flush(self) -> Proposals:
        self._frame += 1
        return self.feed(np.empty(0, EVENT))

    def close(self) -> None:
        """Nothing needs releasing."""


def _by_frame(x: NDArray, y: NDArray, pitch: int, frames: NDArray, spanned: NDArray) -> Spikes:
    runs = np.zeros(len(spanned), RUN)
    runs["frame"] = spanned
    runs["start"], runs["stop"] = np.searchsorted(frames, spanned), np.searchsorted(frames, spanned, "right")
    return Spikes((y.astype(int) * pitch + x).astype(np.uint32), runs, pitch)


@njit(cache=True)
def _remains(gap_us: float, tau_us: float, exact: bool) -> float:
    """The share of a decaying value that is left after a gap. An Euler step longer than τ would overshoot."""
    return math.exp(-gap_us / tau_us) if exact else max(1 - gap_us / tau_us, 0.0)


@njit(cache=True, nogil=True)
def refractory_layer(
    t_us: NDArray,
    x: NDArray,
    y: NDArray,
    pixels: NDArray,
    tau_us: float,
    threshold: float,
    dead_us: float,
    exact: bool,
) -> NDArray[np.bool_]:
    """Lines 1 to 4 of Algorithm 1: which events make their pixel fire. Each event adds 1 to its potential."""
    fired = np.zeros(len(t_us), np.bool_)
    for event, now in enumerate(t_us):
        pixel = pixels[y[event], x[event]]
        if now < pixel["t_us"]:
            continue
        pixel["value"] = pixel["value"] * _remains(now - pixel["t_us"], tau_us, exact) + 1
        pixel["t_us"] = now
        if pixel["value"] >= threshold:
            fired[event] = True
            pixel["value"], pixel["t_us"] = 0, now + dead_us  # it is held at rest until then
    return fired


@njit(cache=True, nogil=True)
def convolution_layer(t_us: NDArray, x: NDArray, y: NDArray, layer: Layer, p: Parameters) -> list[tuple[int, int, int]]:
    """Lines 5 to 10 of Algorithm 1. Gives each proposal as the index of its input spike, a column and a row."""
    proposals = []
    for spike, now in enumerate(t_us):
        synapse = layer.synapses[y[spike], x[spike]]
        reached = [(row, column) for row in _windows(y[spike], p) for column in _windows(x[spike], p)]
        if p.exact:  # V is continuous, so this spike moves it only from now on
            for row, column in reached:
                _solve(row, column, now, layer, p)
            _conduct(synapse, now, p.weight, p)
        else:
            _conduct(synapse, now, p.weight, p)
            for row, column in reached:
                _euler_step(row, column, now, layer, p)
        for row, column in reached:
            if layer.potentials[row, column]["value"] >= p.v_threshold:
                layer.potentials[row, column]["value"] = p.v_reset
                proposals.append((spike, column, row))
                if p.lateral_weight:
                    _excite_neighbours(row, column, now, layer, p)
    return proposals


@njit(cache=True)
def _windows(pixel: int, p: Parameters) -> range:
    """The neurons along one axis that see a pixel."""
    return range(max((pixel - p.window) // p.stride + 1, 0), pixel // p.stride + 1)


@njit(cache=True)
def _neighbours(row: int, column: int, layer: Layer) -> list[tuple[int, int]]:
    rows, columns = layer.potentials.shape
    return [
        (near_row, near_column)
        for near_row in range(max(row - 1, 0), min(row + 2, rows))
        for near_column in range(max(column - 1, 0), min(column + 2, columns))
        if (near_row, near_column) != (row, column)
    ]


@njit(cache=True)
def _excite_neighbours(row: int, column: int, now: float, layer: Layer, p: Parameters) -> None:
    if p.exact:  # their current is about to jump
        for near_row, near_column in _neighbours(row, column, layer):
            _solve(near_row, near_column, now, layer, p)
    _conduct(layer.lateral_synapses[row, column], now, p.lateral_weight, p)


@njit(cache=True)
def _conductance(synapse: np.void, t_us: float, p: Parameters) -> float:
    """Equation (2), from the synapse's last spike."""
    return synapse["value"] * _remains(t_us - synapse["t_us"], p.tau_g_us, p.exact) if synapse["value"] else 0.0


@njit(cache=True)
def _conduct(synapse: np.void, now: float, weight: float, p: Parameters) -> None:
    synapse["value"], synapse["t_us"] = _conductance(synapse, now, p) + weight, now


@njit(cache=True)
def _current(row: int, column: int, t_us: float, layer: Layer, p: Parameters) -> float:
    """The sum of a neuron's W×W conductances, and of those from its neighbours."""
    top, left = row * p.stride, column * p.stride
    current = 0.0
    for synapse in layer.synapses[top : top + p.window, left : left + p.window].flat:
        current += _conductance(synapse, t_us, p)
    if p.lateral_weight:
        for near_row, near_column in _neighbours(row, column, layer):
            current += _conductance(layer.lateral_synapses[near_row, near_column], t_us, p)
    return current


@njit(cache=True)
def _euler_step(row: int, column: int, now: float, layer: Layer, p: Parameters) -> None:
    """Equation (1) in one step since the neuron's last input, with the current that it has now."""
    neuron = layer.potentials[row, column]
    step = min((now - neuron["t_us"]) / p.tau_m_us, 1.0)
    neuron["value"] += step * (-(neuron["value"] - p.v_rest) + p.resistance * _current(row, column, now, layer, p))
    neuron["t_us"] = now


@njit(cache=True)
def _solve(row: int, column: int, now: float, layer: Layer, p: Parameters) -> None:
    """Equation (1) in closed form, under the current that has been fading since the neuron's last input."""
    neuron = layer.potentials[row, column]
    gap_us = now - neuron["t_us"]
    leak, fade = math.exp(-gap_us / p.tau_m_us), math.exp(-gap_us / p.tau_g_us)
    if abs(p.tau_g_us - p.tau_m_us) < 1e-6 * p.tau_m_us:
        charge = gap_us / p.tau_m_us * leak
    else:
        charge = p.tau_g_us / (p.tau_g_us - p.tau_m_us) * (fade - leak)
    current = _current(row, column, neuron["t_us"], layer, p)
    neuron["value"] = p.v_rest + leak * (neuron["value"] - p.v_rest) + charge * p.resistance * current
    neuron["t_us"] = now
