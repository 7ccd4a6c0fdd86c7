"""What a recording holds beside its objects: noise, flicker, lamps, and hot pixels, rows and columns.

Objects come and go. So the recording is judged a window at a time, and only what most windows show is named.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.survey.flicker import Rhythm, Spectra
from snn_rpn.recordings.survey.noise import Median, noise_between_bursts_hz, noise_hz
from snn_rpn.recordings.survey.places import Place, Places, find_hot_pixels, find_places, mostly_stand_out
from snn_rpn.recordings.survey.window import WINDOW_US, Window
from snn_rpn.recordings.view import View
from snn_rpn_model.spec.formats import Events

SHORTEST_US = 900_000  # in less, an object looks as steady as a lamp
WINDOWS_PER_STRIDE = 8  # then the stride from one to the next doubles, so that a long recording stays quick
MOST_OF_THE_TIME = 0.6
LEAST_EVENTS = 20  # of a pixel that is named
LEAST_FLICKER_SHARE = 0.003
LEAST_FLICKER_PIXEL_HZ = 20  # leaves in the wind are steady too, but slower
LISTED_HOT_PIXELS = 20


class Survey:
    """Takes events in order of time, in the view's pixels. How they are cut into chunks has no effect."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._window = Window(view.is_seen)
        self._windows = self._judged_us = 0
        self._noise_hz, self._between_bursts_hz = Median(), Median()
        self._spectra = Spectra()
        self._steady_us = np.zeros(view.is_seen.shape, np.float32)

    def feed(self, events: Events) -> None:
        while len(events := self._window.fill(events)):
            stride = self._judge(WINDOW_US)
            self._window.move_on(stride * WINDOW_US)

    def finish(self, counts: NDArray, duration_us: int) -> dict[str, Any]:
        """Takes each pixel's events in the whole recording. Gives places in the pixels that `--mask` takes."""
        rest_us = self._window.filled_us
        if rest_us >= WINDOW_US / 2 or (rest_us and not self._windows):
            self._judge(rest_us)
        noise, flicker, places, hot_pixels = self._noise_hz.value, None, Places(), []
        if self._judged_us >= SHORTEST_US:
            is_steady = (self._steady_us >= MOST_OF_THE_TIME * self._judged_us) & (counts >= LEAST_EVENTS)
            rates_hz = counts * 1e6 / duration_us
            places, scattered = find_places(is_steady, rates_hz)
            is_fast = scattered & (rates_hz >= LEAST_FLICKER_PIXEL_HZ)
            flicker = self._flicker_on_the_same_pixels(is_fast, rates_hz)
            flickering_hz = float(np.median(rates_hz[is_fast])) if flicker else 0
            hot_pixels = find_hot_pixels(scattered, rates_hz, flickering_hz)
            if not flicker and (flicker := self._bursts_everywhere()):
                noise = min(noise or 0, self._between_bursts_hz.value or 0)
        return {
            "noise_hz": None if noise is None else _rounded(noise),
            "flicker": flicker,
            "hot_rows": self._describe(places.rows),
            "hot_columns": self._describe(places.columns),
            "lamps": self._describe(places.lamps),
            "hot_pixel_count": len(hot_pixels),
            "hot_pixels": self._describe(hot_pixels[:LISTED_HOT_PIXELS]),
        }

    def _judge(self, duration_us: int) -> int:
        """Gives how many windows this one stands for: itself, and those that will be skipped."""
        window, stride = self._window, 2 ** (self._windows // WINDOWS_PER_STRIDE)
        noise = noise_hz(window.counts, self._view.is_seen, duration_us)
        self._noise_hz.add(noise, stride)
        series = window.series(duration_us)
        self._between_bursts_hz.add(noise_between_bursts_hz(series, window.zone_pixels), stride)
        self._spectra.add(series)
        self._steady_us[window.steady_pixels(noise, duration_us)] += stride * duration_us
        self._judged_us += stride * duration_us
        self._windows += 1
        return stride

    def _flicker_on_the_same_pixels(self, is_fast: NDArray, rates_hz: NDArray) -> dict[str, Any] | None:
        share = is_fast.sum() / self._view.is_seen.sum()
        if share < LEAST_FLICKER_SHARE:
            return None
        pixels = self._window.sum_by_zone(is_fast)
        zones = pixels >= pixels.max() / 2
        if not (rhythm := self._spectra.rhythm(zones)):
            return None
        if not rhythm.alternates and not mostly_stand_out(is_fast, rates_hz):
            return None  # the busiest pixels of an object, in events that were made from a video's frames
        # The rhythm must be these pixels' own, or else they are only hot.
        in_rhythm_hz = np.median(rhythm.events_per_s / pixels[zones])
        return _flicker(rhythm, share) if in_rhythm_hz >= np.median(rates_hz[is_fast]) / 5 else None

    def _bursts_everywhere(self) -> dict[str, Any] | None:
        """From a shutter, or from a light that moves other pixels in each cycle, or every pixel."""
        zones = self._window.zone_pixels > 0
        if not (rhythm := self._spectra.rhythm(zones)):
            return None
        shares = rhythm.events_per_s / self._window.zone_pixels[zones] / rhythm.frequency_hz
        least, usual = np.quantile(shares, [0.1, 0.5])
        is_even = least >= usual / 3  # objects may have a rhythm too, but not alike all over the sensor
        return _flicker(rhythm, min(usual, 1)) if is_even and least >= LEAST_FLICKER_SHARE else None

    def _describe(self, places: list[Place]) -> list[dict[str, Any]]:
        return [
            dict(zip("xywh", self._view.restore_region(region), strict=True), rate_hz=_rounded(rate_hz))
            for region, rate_hz in places
        ]


def _flicker(rhythm: Rhythm, share: float) -> dict[str, Any]:
    kind = "light" if rhythm.alternates else "shutter"
    return {"kind": kind, "frequency_hz": round(rhythm.frequency_hz, 1), "share": _rounded(share)}


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
