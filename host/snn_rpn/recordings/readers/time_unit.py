"""Guesses the unit of timestamps where that is safe, and asks where it is not."""

import math

import numpy as np
from numpy.typing import NDArray

from snn_rpn.events import has_fractions
from snn_rpn.recordings.readers.source import CHUNK_EVENTS
from snn_rpn.support.units import TIME_UNITS_NS
from snn_rpn_model.spec.config import MAX_SENSOR_SIDE
from snn_rpn_model.spec.errors import UserError

EPOCH_S = (0.9e9, 4.2e9)  # from 1998 to 2103
LEAST_EVENTS = 200  # with fewer, a rate means little
# What no real sensor does. Times in ns look slow, and fall on whole ms; times in ms look fast.
LONG_S, SLOW_HZ = 30, 1e3
SHORT_S, SLOW_PIXEL_HZ = 5, 0.05
FAST_HZ, FAST_PIXEL_HZ = 1e6, 1000
BUSY_PIXEL_HZ, PIXEL_INTERVAL_US = 100, 500
PATCH_PX, SLOW_PATCH_US, SLOW_PIXEL_US = 8, 2500, 50_000
CROWDED_SHARE = 0.4  # in noise, half of a patch's events come within 0.69 times the number of patches
LEAST_ALIGNMENT = 0.8  # ns from float64 epoch seconds, which are up to 119 ns off, reach 0.9
EVENTS_PER_COARSE_TIME = 10_000
ASK = f"give --time-unit {'|'.join(TIME_UNITS_NS)}"


def guess_time_unit(t: NDArray, x: NDArray, y: NDArray) -> str:
    """Epoch times show their unit by their size. Others are seconds if they have fractions, and µs if not."""
    times = t.astype(float)
    if t.dtype.kind == "f":
        times = np.nan_to_num(times, posinf=0, neginf=0).clip(-1e30, 1e30)
    typical = np.median(times[:: len(times) // 4096 + 1])
    for unit in ("ns", "us", "ms"):
        if EPOCH_S[0] < typical * TIME_UNITS_NS[unit] / 1e9 < EPOCH_S[1]:
            if t.dtype.kind == "f" and len(t) > 1 and _has_few_digits(times):
                raise UserError(f"times such as {typical:G} have lost their last digits, as spreadsheets save them")
            if unit == "ms" and not has_fractions(t):
                raise UserError(f"a time such as {typical:.0f} may be an epoch time in ms, or weeks in µs; {ASK}")
            return unit
    unit = "s" if has_fractions(t) else "us"
    if unit == "s" and 1 <= typical < 1000 and (times.round(3) == times).all():
        raise UserError(
            f"a time such as {t[-1]:.3f} may be in s or ms, or have a thousands mark; remove such marks, or {ASK}"
        )
    if len(times) >= LEAST_EVENTS and (doubt := _doubt(times * (TIME_UNITS_NS[unit] / 1000), x, y)):
        raise UserError(f"the unit of time is unclear: in {unit}, {doubt}; {ASK}")
    return unit


def require_precision(t: NDArray) -> None:
    """A 32-bit float holds an epoch time, in any unit, only to a minute or two."""
    if t.dtype.kind == "f" and t.itemsize < 8 and len(t) > 1:
        typical = float(np.median(t))
        if typical > EPOCH_S[0] and len(np.unique(t)) <= max(len(t) // EVENTS_PER_COARSE_TIME, 1):
            raise UserError(f"times such as {typical:G} have lost their last digits in {t.dtype}; save them as float64")


def _has_few_digits(times: NDArray) -> bool:
    return all(float(f"{time:.6E}") == time for time in times[:LEAST_EVENTS])


def _doubt(times_us: NDArray, x: NDArray, y: NDArray) -> str | None:
    # The median of some stretches, which neither a gap nor a stray stamp can move.
    stretch = len(times_us) // 16
    spacing_s = np.median(np.abs(np.diff(times_us[::stretch]))) / stretch / 1e6
    if not spacing_s:
        return None
    rate_hz, span_s = 1 / spacing_s, spacing_s * len(times_us)
    pixel_hz = rate_hz / (_side(x) * _side(y))
    looks_long = span_s > (SHORT_S if pixel_hz < SLOW_PIXEL_HZ else LONG_S)
    if (span_s > LONG_S and rate_hz < SLOW_HZ) or (looks_long and _steps_by_whole_ms(times_us)):
        return f"the first {len(times_us):,} events would take {span_s:,.0f} s"
    # The busiest sensors fill a sample in a few ms, with events in nearly every µs.
    if len(times_us) >= CHUNK_EVENTS and _steps_by_whole_ms(times_us):
        fills_every_ms = np.count_nonzero(np.diff(times_us)) > span_s * 1000 / 2
        if fills_every_ms and _has_slow_pixels(times_us, x, y):
            return "time would step by whole ms, and hardly a pixel would fire in quick succession"
    if span_s > SHORT_S and _is_slow_motion(times_us, x, y):
        return "the scene would be in slow motion"
    is_busy = rate_hz > FAST_HZ and pixel_hz > BUSY_PIXEL_HZ
    if is_busy and (pixel_hz > FAST_PIXEL_HZ or _interval(times_us, x, y, 0.5) < PIXEL_INTERVAL_US):
        return f"the average pixel would fire {pixel_hz:,.0f} times a second"
    return None


def _side(coordinates: NDArray) -> float:
    return float(np.max(coordinates[(coordinates >= 0) & (coordinates < MAX_SENSOR_SIDE)], initial=0)) + 1


def _steps_by_whole_ms(times_us: NDArray) -> bool:
    """As a µs clock does when it is written in ns, whatever its offset and the rounding on the way."""
    some_us = np.random.default_rng(0).choice(times_us, LEAST_EVENTS)  # a stride could beat with regular times
    return bool(abs(np.exp(2j * np.pi * some_us / 1000).mean()) > LEAST_ALIGNMENT)


def _has_slow_pixels(times_us: NDArray, x: NDArray, y: NDArray) -> bool:
    return _interval(times_us, x, y, 0.05) >= SLOW_PIXEL_US


def _is_slow_motion(times_us: NDArray, x: NDArray, y: NDArray) -> bool:
    """Noise is slow too, but is spread evenly. An object's events crowd into patches, and follow each other fast."""
    if not _has_slow_pixels(times_us, x, y):
        return False
    patch = x // PATCH_PX, y // PATCH_PX
    patches = math.prod(float(np.quantile(axis, 0.995, method="lower")) + 1 for axis in patch)  # strays apart
    is_crowded = _interval(np.arange(len(x)), *patch, 0.5) < CROWDED_SHARE * patches
    return is_crowded and _interval(times_us, *patch, 0.25) > SLOW_PATCH_US


def _interval(times: NDArray, x: NDArray, y: NDArray, quantile: float) -> float:
    """Of the steps from an event to the next at its place."""
    order = np.lexsort((x, y))
    steps = np.diff(times[order])
    repeats = steps[(x[order][1:] == x[order][:-1]) & (y[order][1:] == y[order][:-1]) & (steps > 0)]
    return float(np.quantile(repeats, quantile)) if len(repeats) >= LEAST_EVENTS else np.inf
