"""The generated scenes. Each stage leans on one part of the core, with settings that keep the later parts out of it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from snn_rpn.board.selftest.probes import PRODUCTS, STORED, Probe, probes_for
from snn_rpn_model.spec.config import FRACTION_BITS, Config
from snn_rpn_model.spec.formats import EVENT, Events
from snn_rpn_model.spec.geometry import Axis

LONGEST_FRAME_MS = 10_000
LEAST_THRESHOLD = 1 / 2**FRACTION_BITS
# With these, a soft-core gives a box for any neuron that fires.
EVERY_BOX: dict = {"min_spikes": 0, "min_density": 0, "min_area": 0, "travel_px": 0, "clutter_rate": 0}


class Trial(NamedTuple):
    """One session."""

    config: Config
    events: Events
    learns: bool = False  # otherwise thresholds are fixed, even on a board that is built with a background


class Stage(NamedTuple):
    name: str
    part: str  # what is at fault if it fails
    trials: Callable[[Config], Iterator[Trial]]


def _horizon_ms(config: Config) -> float:
    return config.horizon_ticks * config.tick_us / 1000


def _frame_ms(wanted_ms: float) -> float:
    return min(max(wanted_ms, 1), LONGEST_FRAME_MS)


def transparent(config: Config) -> Config:
    """One frame, in which every event is a spike whatever the pixels' memory holds."""
    return replace(config, frame_ms=LONGEST_FRAME_MS, dead_time_ms=0, pixel_threshold=1, **EVERY_BOX)


def _quick(config: Config) -> Config:
    """The potential is close to the current after one tick."""
    return replace(transparent(config), tau_m_ms=config.tick_us / 4000, tau_g_ms=_horizon_ms(config))


def _events(config: Config, ticks: ArrayLike, x: ArrayLike, y: ArrayLike) -> Events:
    """The three are broadcast together, and sorted by time."""
    ticks, x, y = (values.ravel() for values in np.broadcast_arrays(ticks, x, y))
    events = np.zeros(len(ticks), EVENT)
    events["t"], events["x"], events["y"] = ticks * config.tick_us, x, y
    return events[np.argsort(ticks, kind="stable")]


def _own_pixels(axis: Axis, neurons: Sequence[int] | None = None) -> NDArray:
    """One in each window, and in no other. A last window that has none shares its pixel with the one before."""
    pixels = np.minimum(np.arange(axis.neurons) * axis.stride + axis.overlap, axis.pixels - 1)
    if pixels[-1] % axis.stride < axis.overlap and axis.neurons > 1:
        pixels[-2] = pixels[-1]
    return np.unique(pixels if neurons is None else pixels[list(neurons)])


def probe_trials(probe: Probe, columns: Sequence[int] | None = None, rows: Sequence[int] | None = None) -> list[Trial]:
    """For the neurons in these columns and rows, or else for all."""
    config = probe.config
    x, y = _own_pixels(config.x, columns), _own_pixels(config.y, rows)
    events = _events(config, np.reshape(probe.ticks, (-1, 1, 1)), x, y[:, None])
    return [Trial(edge, events) for edge in probe.edges]


def _neurons(config: Config) -> Iterator[Trial]:
    """Each bit of each neuron's word is stored high and low, and decides whether that neuron fires."""
    for probe in probes_for(transparent(config), STORED):
        yield from probe_trials(probe)


def _multipliers(config: Config) -> Iterator[Trial]:
    """Each bit of each product decides whether a neuron of its engine fires. Then spikes come at every age."""
    corner = [range(min(axis.neurons, 2)) for axis in (config.x, config.y)]
    for probe in probes_for(transparent(config), PRODUCTS):
        yield from probe_trials(probe, *corner)
    rng, horizon_ms, full = np.random.default_rng(1), _horizon_ms(config), config.state_max / 2**FRACTION_BITS
    x, y = _own_pixels(config.x)[:8], _own_pixels(config.y)[:8]
    gaps = rng.integers(config.horizon_ticks, size=(6000 // len(x) // len(y), len(y), len(x)))
    settings = replace(transparent(config), tau_m_ms=horizon_ms / 2, tau_g_ms=horizon_ms, weight=full / 5)
    settings = replace(settings, threshold=full / 4, frame_ms=_frame_ms(horizon_ms))
    yield Trial(settings, _events(config, gaps.cumsum(axis=0), x, y[:, None]))


def _counts(config: Config) -> Iterator[Trial]:
    """Every bin counts until its top bit is set, which takes each lower bit through both levels."""
    if config.bins:
        bins = np.tile(np.arange(config.bins), 2 ** (config.count_bits - 1))
        x, y = _bin_pixels(config.x)[bins, None, :], _bin_pixels(config.y)[bins, :, None]
        events = np.concatenate([_events(config, 0, x, y), _fire_all(config)])
        yield Trial(replace(_quick(config), weight=1, threshold=LEAST_THRESHOLD), events)


def _bin_pixels(axis: Axis) -> NDArray:
    """The first of each, by bin and cell."""
    starts = np.arange(axis.bins)[:, None] * axis.bin_px + np.arange(axis.neurons) * axis.stride + axis.margin
    return np.minimum(starts, axis.pixels - 1)


def _fire_all(config: Config) -> Events:
    return _events(config, 1, _own_pixels(config.x), _own_pixels(config.y)[:, None])


def _pixels(config: Config) -> Iterator[Trial]:
    """Each pixel must give one spike: no fewer for one event, and no more for two. The neurons add them up."""
    settings = replace(_quick(config), dead_time_ms=config.tick_us / 1000, weight=0.25)
    columns, rows = (_windows(axis) for axis in (config.x, config.y))
    areas = np.outer(rows.sum(axis=1), columns.sum(axis=1))
    for area in np.unique(areas).tolist():  # the border cuts some windows
        y, x = np.nonzero(rows.T.astype(np.float32) @ (areas == area) @ columns)
        for times, edge in enumerate(Probe(settings, [0] * area + [1]).edges, 1):
            yield Trial(edge, np.concatenate([*[_events(config, 0, x, y)] * times, _fire_all(config)]))
    if config.pixel_bits:
        yield _leaking_pixels(config)


def _windows(axis: Axis) -> NDArray[np.bool_]:
    """By neuron and pixel."""
    offsets = np.arange(axis.pixels) - np.arange(axis.neurons)[:, None] * axis.stride
    return (offsets >= 0) & (offsets < axis.window)


def _leaking_pixels(config: Config) -> Trial:
    rng, horizon_ms = np.random.default_rng(2), _horizon_ms(config)
    x, y = (rng.integers(side, size=config.neurons) for side in (config.width, config.height))
    ticks = rng.integers(config.horizon_ticks // 4, size=(40, config.neurons)).cumsum(axis=0)
    settings = replace(_quick(config), pixel_threshold=4.3, pixel_tau_ms=horizon_ms, dead_time_ms=horizon_ms / 8)
    settings = replace(settings, weight=1, threshold=LEAST_THRESHOLD, frame_ms=_frame_ms(horizon_ms / 4))
    return Trial(settings, _events(config, ticks, x, y))


def _background(config: Config) -> Iterator[Trial]:
    """Lamps of every brightness, scattered over the layer. Long frames give large allowances."""
    if config.adapts:
        rng, horizon_ms, full_spikes, horizons = np.random.default_rng(3), _horizon_ms(config), 16, 24
        x, y = (pixels.ravel() for pixels in np.meshgrid(_own_pixels(config.x), _own_pixels(config.y)))
        lamps = rng.permutation(len(x))[: max(len(x) // 16, min(math.ceil(len(x) / 3), 64))]
        spikes = (np.linspace(2, full_spikes, len(lamps)) * horizons).astype(int)
        shares = np.concatenate([(np.arange(count) + rng.random(count)) / count for count in spikes])
        flashes = np.add.outer([19.5, 23.5], np.arange(full_spikes // 2) / 32).ravel()  # which fire a learnt lamp
        times = np.concatenate([shares * horizons, np.tile(flashes, len(lamps))])
        lamps = np.concatenate([np.repeat(lamps, spikes), np.repeat(lamps, len(flashes))])
        events = _events(config, (times * config.horizon_ticks).astype(int), x[lamps], y[lamps])
        settings = replace(transparent(config), tau_m_ms=horizon_ms / 16, tau_g_ms=horizon_ms, deviations=0.01)
        settings = replace(settings, weight=config.state_max / 2**FRACTION_BITS / full_spikes, threshold=1)
        for frame_horizons, learn_horizons in ((0.5, 15), (20, 2)):
            frame_ms, learn_ms = _frame_ms(frame_horizons * horizon_ms), min(learn_horizons * horizon_ms, 2000)
            yield Trial(replace(settings, frame_ms=frame_ms, learn_ms=learn_ms), events, learns=True)


def _scene(config: Config) -> Iterator[Trial]:
    """Squares that cross a noisy picture and leave it, with the preset's own settings."""
    rng, frames, side = np.random.default_rng(4), 8, min(config.object_px, config.height // 2)
    count = frames * max(config.width * config.height // 16, 8 * side**2)
    shares, is_noise, lane = rng.random(count), np.arange(count) >= 4 * frames * side**2, rng.integers(2, size=count)
    x = np.where(is_noise, rng.integers(config.width, size=count), abs(lane * config.width - shares * 2 * side))
    y = np.where(is_noise, rng.integers(config.height, size=count), lane * config.height // 2)
    x, y = (start + ~is_noise * rng.integers(side, size=count) for start in (x, y))
    yield Trial(config, _events(config, shares * frames * config.frame_us / config.tick_us, x, y), learns=True)


NEURONS = Stage("neurons", "the neurons' memory or a multiplier", _neurons)
MULTIPLIERS = Stage("multipliers", "a multiplier or its table of coefficients", _multipliers)
COUNTS = Stage("counts", "the memory of the spike counts", _counts)
STAGES = (
    NEURONS,
    MULTIPLIERS,
    COUNTS,
    Stage("pixels", "the pixels' memory", _pixels),
    Stage("background", "a memory of the background", _background),
    Stage("scene", "a word of a table, of the marks or of the background, or else the core's logic,", _scene),
)
