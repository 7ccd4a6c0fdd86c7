"""Named configurations."""

import math
from collections.abc import Callable
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError

LARGE_SENSOR_PX = 512  # from this side on, a sensor is taken to see the same scene in more detail
BINS_ACROSS = 128  # of a large sensor
NOISE_HZ = 1.0  # per pixel: the background that must give no boxes
SHORT_FRAME_MS, LONG_FRAME_MS = 30, 100


def _default(scene: Config) -> dict[str, Any]:
    """`Config`'s own defaults, scaled. Build parameters follow the sensor alone, so a board serves any frame rate."""
    side = max(scene.width, scene.height)
    bin_px = side // BINS_ACROSS if side >= LARGE_SENSOR_PX else scene.bin_px
    zoom = bin_px / scene.bin_px
    window = round(scene.window * zoom)
    # A short frame holds fewer of an object's spikes. A long one holds no more of them per pixel, but more noise.
    brevity, excess = min(scene.frame_ms / SHORT_FRAME_MS, 1), max(scene.frame_ms / LONG_FRAME_MS, 1)
    return {
        "window": window,
        "stride": round(scene.stride * zoom),
        "bin_px": bin_px,
        "threshold": _above_noise(scene, window),
        "steady_spikes": round(scene.steady_spikes * zoom**2),
        "min_spikes": round(scene.min_spikes * zoom**2 * brevity),
        "min_density": round(min(scene.min_density * brevity * excess, 3), 3),
        "travel_px": round(scene.travel_px * zoom),
    }


def _above_noise(scene: Config, window: int) -> float:
    """A potential that noise seldom reaches within a frame. Mean and variance are from Campbell's theorem."""
    spikes_per_ms = NOISE_HZ / 1000 * window**2
    mean = spikes_per_ms * scene.tau_g_ms
    variance = mean * scene.tau_g_ms / (2 * (scene.tau_g_ms + scene.tau_m_ms))
    deviations = 1.65 + 0.45 * max(math.log2(scene.frame_ms / (scene.tau_g_ms + scene.tau_m_ms)), 0)
    return round(mean + deviations * math.sqrt(variance), 1)


def _paper(scene: Config) -> dict[str, Any]:
    """W = 16, S = 12 and b = 8 are the paper's. It gives no thresholds or time constants; these suit traffic."""
    return {
        "window": 16,
        "stride": 12,
        "pixel_bits": 8,
        "dead_time_ms": 40.0,
        "tau_m_ms": 5.0,
        "tau_g_ms": 10.0,
        "threshold": 17.0,
        "boxes": "windows",
        "min_area": 0,
    }


PRESETS: dict[str, Callable[[Config], dict[str, Any]]] = {"default": _default, "paper": _paper}


def preset(name: str = "default", /, **parameters: Any) -> Config:
    """The named configuration, fitted to the `width`, `height` and `frame_ms` among `parameters`, which override it."""
    if name not in PRESETS:
        raise UserError(f"preset = {name!r} is not one of {', '.join(PRESETS)}")
    known = [parameter.name for parameter in fields(Config)]
    for unknown in parameters.keys() - known:
        hints = get_close_matches(unknown, known, n=1) or known
        raise UserError(f"there is no parameter {unknown!r}; try {', '.join(hints)}")
    scene = Config(**{key: parameters[key] for key in ("width", "height", "frame_ms") if key in parameters})
    return Config(**PRESETS[name](scene) | parameters)
