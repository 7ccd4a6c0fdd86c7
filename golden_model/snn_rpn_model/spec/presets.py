"""Named configurations."""

from collections.abc import Callable
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from snn_rpn_model.spec.config import Config, checked
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.view import overlaid

SHORT_FRAME_MS, LONG_FRAME_MS = 30, 200
LEAST_WINDOW = 5  # a smaller one sees too little of even a tiny object
LEAST_THRESHOLD = 1.2  # over one spike
LEAST_SPIKES, LEAST_TRAVEL_PX, LEAST_CLUTTER_RATE = 2, 2, 0.004
MOST_DEVIATIONS = 6
LEAST_ZOOM = 0.28  # noise would reach a `min_spikes` that shrank further
SPECK_PX = 6  # up to this size, an object is only its spikes of the moment
SCENE = ("frame_ms", "object_px")  # what a preset starts from
_LAYER = ("stride", "bin_px", "threshold", "clutter_rate")
FOLLOWERS = {
    "window": _LAYER,
    "object_px": ("window", *_LAYER, "deviations", "steady_spikes", "min_spikes", "travel_px", "min_area"),
}


def _default(scene: Config, chosen: dict[str, Any]) -> dict[str, Any]:
    """`Config`'s own defaults, scaled to the objects. No build parameter follows the frame period."""
    zoom = scene.object_px / Config.object_px
    own_window = max(round(Config.window * zoom), LEAST_WINDOW)
    layer = _layer(chosen, own_window)
    # An object's edge crosses a window, so its spikes there grow with the size of each.
    threshold = max(Config.threshold * zoom * layer["window"] / Config.window, LEAST_THRESHOLD)
    # Where a few spikes make a box, or one cell is much of an object, noise must fire fewer neurons.
    caution = max(1, zoom**-0.1, (layer["window"] / own_window) ** 0.5)
    body = min(zoom, max(scene.object_px - SPECK_PX, 0) / (Config.object_px - SPECK_PX)) ** 2
    # A short frame holds fewer of an object's spikes. A long one holds more, but spreads them further.
    brevity = min(scene.frame_ms / SHORT_FRAME_MS, 1)
    exposure = brevity * (min(max(scene.frame_ms, SHORT_FRAME_MS), LONG_FRAME_MS) / Config.frame_ms) ** 0.5
    clutter_rate = Config.clutter_rate * (max(layer["stride"] / Config.stride, 1) * brevity) ** 2
    return layer | {
        "threshold": round(min(threshold, max(layer["window"] ** 2 / 4, LEAST_THRESHOLD)), 1),
        "deviations": round(min(Config.deviations * caution, MOST_DEVIATIONS), 1),
        "memory_frames": max(round(Config.memory_frames * Config.frame_ms / scene.frame_ms), 2),
        "steady_spikes": round(Config.steady_spikes * body),
        "min_spikes": max(round(Config.min_spikes * max(LEAST_ZOOM, zoom, zoom**2) * brevity), LEAST_SPIKES),
        "min_density": round(Config.min_density * exposure, 3),
        "travel_px": max(int(Config.travel_px * zoom), LEAST_TRAVEL_PX),
        "min_area": round(Config.min_area * body),
        "clutter_rate": round(min(max(clutter_rate, LEAST_CLUTTER_RATE), 32), 3),
    }


def _layer(chosen: dict[str, Any], window: int) -> dict[str, int]:
    """Windows that overlap by a quarter, and three bins to a cell, as far as the user has left them open."""
    window = checked("window", chosen.get("window", window))
    stride = checked("stride", chosen.get("stride", max(round(window * 3 / 4), window // 2 + 1)))
    return {"window": window, "stride": stride, "bin_px": max(round(stride / 3), 1)}


def _paper(scene: Config, chosen: dict[str, Any]) -> dict[str, Any]:
    """W = 16, S = 12 and b = 8 are the paper's. It gives no thresholds or time constants; these suit traffic."""
    if scene.object_px != Config.object_px and "window" not in chosen:
        raise UserError("the paper preset does not follow object_px; set its window, or use the default preset")
    layer = _layer(chosen, window=16)
    return {
        "window": layer["window"],
        "stride": layer["stride"],
        "pixel_bits": 8,
        "dead_time_ms": 40.0,
        "tau_m_ms": 5.0,
        "tau_g_ms": 10.0,
        # Given both, the paper's layer is the user's own. Given a window alone, the threshold keeps its meaning.
        "threshold": 17.0 if "stride" in chosen else round(17 * (layer["window"] / 16) ** 2, 1),
        "deviations": 0.0,
        "boxes": "windows",
        "min_area": 0,
    }


PRESETS: dict[str, Callable[[Config, dict[str, Any]], dict[str, Any]]] = {"default": _default, "paper": _paper}


def preset(name: str = "default", /, **parameters: Any) -> Config:
    """The named configuration, fitted to `frame_ms`, `object_px` and `window` if they are among `parameters`."""
    if name not in PRESETS:
        raise UserError(f"preset = {name!r} is not one of {', '.join(PRESETS)}")
    known = [parameter.name for parameter in fields(Config)]
    for unknown in parameters.keys() - known:
        hints = get_close_matches(unknown, known, n=1) or known
        raise UserError(f"there is no parameter {unknown!r}; try {', '.join(hints)}")
    scene = Config(**{key: parameters[key] for key in SCENE if key in parameters})
    return Config(**PRESETS[name](scene, parameters) | parameters)


def overridden(stored: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """A file's parameters under the options. What follows from a size that they change goes back to the preset."""
    if stored.get("deviations") == 0:  # only `default`'s followers are known, and they need the background
        if options.get("object_px", stored.get("object_px")) != stored.get("object_px"):
            raise UserError("a configuration with a fixed threshold does not follow object_px; set its window")
        return overlaid(stored, options)
    changed = (name for name in FOLLOWERS if name in options and options[name] != stored.get(name, options[name]))
    outdated = {follower for name in changed for follower in FOLLOWERS[name]}
    return overlaid({name: value for name, value in stored.items() if name not in outdated}, options)
