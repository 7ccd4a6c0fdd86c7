"""The rhythm in which events come and go, from the spectrum of each zone's rate."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from snn_rpn.recordings.survey.window import BIN_US, BINS, WINDOW_US, ZONES

HZ_PER_LINE = 1e6 / WINDOW_US
LOWEST_HZ = 4
NEARBY_LINES = 16
PROMINENCE = 5  # of a peak's power over the lower quartile of the lines nearby
FUNDAMENTAL_SHARE = 0.25  # of the highest peak's power; short pulses give harmonics as high as their fundamental
PEAK_REACH = 2  # lines on each side, over which the taper spreads a peak


@dataclass(frozen=True)
class Rhythm:
    frequency_hz: float
    events_per_s: NDArray  # that keep to it, in each of the zones that were asked for
    alternates: bool  # ON and OFF take turns, as under a light; a shutter gives both at once, or only one


class Spectra:
    """ON and OFF are kept apart: a light gives each once a cycle, so their sum has twice its frequency."""

    def __init__(self) -> None:
        self._power = np.zeros((BINS // 2 + 1, ZONES, 2), np.float32)
        self._agreement = np.zeros((BINS // 2 + 1, ZONES), np.float32)  # above 0 where ON and OFF come together
        self._gain = 0.0  # the power that pulses of one event a second would have

    def add(self, series: NDArray) -> None:
        """Counts by bin of time, zone and polarity."""
        taper = np.hanning(len(series)).astype(np.float32)
        spectrum = np.fft.rfft((series - series.mean(axis=0)) * taper[:, None, None], BINS, axis=0)
        self._power += np.abs(spectrum) ** 2
        self._agreement += 2 * (spectrum[..., 0] * spectrum[..., 1].conj()).real
        self._gain += BINS * float(taper @ taper) * (BIN_US / 1e6) ** 2

    def rhythm(self, zones: NDArray) -> Rhythm | None:
        """The one that three quarters of these zones show, if any. So a lamp or an object, in a few, gives none."""
        by_zone = self._power[:, zones].sum(axis=2)
        power = np.quantile(by_zone, 0.25, axis=1)
        line = _fundamental(power)
        if line is None:
            return None
        peak = self._power[line - PEAK_REACH : line + PEAK_REACH + 1, zones]
        floor = np.median(self._power[max(line - NEARBY_LINES, 0) : line + NEARBY_LINES, zones], axis=0)
        return Rhythm(
            frequency_hz=(line + _offset_of_the_top(*power[line - 1 : line + 2])) * HZ_PER_LINE,
            events_per_s=np.sqrt((peak - floor).sum(axis=0).clip(0) / self._gain).sum(axis=1),
            alternates=bool(np.median(self._agreement[line, zones]) < -0.25 * np.median(by_zone[line])),
        )


def _fundamental(power: NDArray) -> int | None:
    nearby = sliding_window_view(np.pad(power, NEARBY_LINES, "reflect"), 2 * NEARBY_LINES + 1)
    is_peak = (power > np.roll(power, 1)) & (power >= np.roll(power, -1))
    is_peak &= power > PROMINENCE * np.quantile(nearby, 0.25, axis=1)
    is_peak[: round(LOWEST_HZ / HZ_PER_LINE)] = is_peak[-1] = False
    if not is_peak.any():
        return None
    return int(np.flatnonzero(is_peak & (power >= FUNDAMENTAL_SHARE * power[is_peak].max()))[0])


def _offset_of_the_top(below: float, top: float, above: float) -> float:
    """In lines, by a parabola through the logarithms of three powers."""
    below, above = np.log(np.clip([below / top, above / top], 1e-6, None))
    return float((below - above) / (2 * (below + above)))
