"""Named configurations."""

from collections.abc import Callable
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError


def _default(scene: Config) -> dict[str, Any]:
    return {}


def _paper(scene: Config) -> dict[str, Any]:
    """W = 16, S = 12 and b = 8 are the paper's. It gives no thresholds or time constants; these suit traffic."""
    return {
        "window": 16,
        "stride": 12,
        "pixel_bits": 8,
        "dead_time_ms": 40.0,
        "tau_m_ms": 5.0,
        "tau_g_ms": 10.0,
        "threshold": 18.0,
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
