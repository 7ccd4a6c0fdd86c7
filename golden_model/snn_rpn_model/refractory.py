"""The refractory layer, which passes on only some of each pixel's events: the fast twin of `plain.refractory`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.branchless import choose
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import waking_step
from snn_rpn_model.spec.tables import COEFFICIENT_FRACTION_BITS, pixel_leak_table
from snn_rpn_model.spikes import Spikes, pixel_x_bits

HALF = 1 << (COEFFICIENT_FRACTION_BITS - 1)
EPOCH_TICKS = 60_000  # wake times count from an epoch at most this old, so take 16 bits and stay in the cache


def refractory_layer(config: Config) -> "BitPixels | LeakyPixels":
    return LeakyPixels(config) if config.pixel_bits else BitPixels(config)


class BitPixels:
    """Each bit has a byte, which spares a shift and a mask."""

    def __init__(self, config: Config) -> None:
        self._awake = np.ones(config.height << pixel_x_bits(config), np.uint8)
        self._sweep = (config.width, config.height, waking_step(config.height), config.dead_ticks)
        self._dead_ticks = config.dead_ticks
        self._rows_woken = 0

    def feed(self, events: Spikes) -> Spikes:
        if not self._dead_ticks:
            return events
        state = (self._awake, events.pitch, self._rows_woken)
        places, runs, self._rows_woken = _filter_by_bits(events.places, events.runs, *state, *self._sweep)
        return Spikes(places, runs, events.pitch)


@njit(cache=True, nogil=True)
def _filter_by_bits(
    places: NDArray,
    event_runs: NDArray,
    awake: NDArray,
    pitch: int,
    rows_woken: int,
    width: int,
    height: int,
    row_step: int,
    dead_ticks: int,
) -> tuple[NDArray, NDArray, int]:
    fired, runs, count = np.empty_like(places), event_runs.copy(), np.uint64(0)
    row = rows_woken % height * row_step % height
    for run in runs:
        rows_due = run["layer_tick"] * height // dead_ticks
        for _ in range(rows_due - rows_woken):
            awake[row * pitch : row * pitch + width] = 1
            row = choose(row + row_step < height, row + row_step, row + row_step - height)
        rows_woken = rows_due
        start, run["start"] = run["start"], count
        for index in range(start, run["stop"]):
            place = places[index]
            fired[count] = place  # kept only if it fires
            count += awake[place]
            awake[place] = 0
        run["stop"] = count
    return fired[:count], runs, rows_woken


class _Integrator(NamedTuple):
    potential: NDArray
    input_tick: NDArray
    leak: NDArray
    weight: int
    threshold: int


class LeakyPixels:
    def __init__(self, config: Config) -> None:
        pixels = config.height << pixel_x_bits(config)
        self._wake = np.zeros(pixels, np.uint16)
        self._epoch = 0
        self._dead_ticks = config.dead_ticks
        self._integrator = None  # where one event is enough to fire, the potential never leaves 0
        weight, threshold = config.pixel_weight_code, config.pixel_threshold_code
        if threshold > weight:
            leak = np.array([*pixel_leak_table(config), 0])  # past the table, nothing is left
            state = (np.zeros(pixels, np.int16), np.zeros(pixels, np.int64))
            self._integrator = _Integrator(*state, leak, weight, threshold)

    def feed(self, events: Spikes) -> Spikes:
        state = (self._wake, self._epoch, self._integrator)
        places, runs, self._epoch = _filter(events.places, events.runs, *state, self._dead_ticks)
        return Spikes(places, runs, events.pitch)


@njit(cache=True, nogil=True)
def _filter(
    places: NDArray, event_runs: NDArray, wake: NDArray, epoch: int, integrator: _Integrator | None, dead_ticks: int
) -> tuple[NDArray, NDArray, int]:
    fired, runs, count = np.empty_like(places), event_runs.copy(), np.uint64(0)
    for run in runs:
        tick = run["layer_tick"]
        if tick - epoch > EPOCH_TICKS:
            _bring_forward(wake, min(tick - epoch, EPOCH_TICKS + dead_ticks))
            epoch = tick
        now, after_dead_time = np.uint16(tick - epoch), np.uint16(tick - epoch + dead_ticks)
        start, run["start"] = run["start"], count
        for index in range(start, run["stop"]):
            place = places[index]
            wakes_at = wake[place]
            fires = now >= wakes_at
            if integrator is not None and fires:
                fires = _integrate(integrator, place, tick)
            wake[place] = choose(fires, after_dead_time, wakes_at)
            fired[count] = place  # kept only if it fires
            count += np.uint64(fires)
        run["stop"] = count
    return fired[:count], runs, epoch


@njit(cache=True, inline="always")
def _integrate(integrator: _Integrator, place: int, tick: int) -> bool:
    """Adds an event to a pixel's potential, and tells whether it fires."""
    potential, input_tick, leak, weight, threshold = integrator
    age = min(tick - input_tick[place], len(leak) - 1)
    charged = ((potential[place] * leak[age] + HALF) >> COEFFICIENT_FRACTION_BITS) + weight
    potential[place], input_tick[place] = 0 if charged >= threshold else charged, tick
    return charged >= threshold


@njit(cache=True)
def _bring_forward(wake: NDArray, ticks: int) -> None:
    for place in range(len(wake)):
        wake[place] = max(wake[place], np.uint16(ticks)) - np.uint16(ticks)
