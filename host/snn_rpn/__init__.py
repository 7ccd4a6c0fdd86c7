"""Bounding boxes from an event camera's stream."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.config_file import load_config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.presets import preset

if TYPE_CHECKING:
    from snn_rpn.classifier import box_events, box_patches, write_dataset
    from snn_rpn.counting import Counter, count
    from snn_rpn.detector import Detector, detect
    from snn_rpn.recordings.recording import open_recording

__all__ = [
    "Config",
    "Counter",
    "Detector",
    "UserError",
    "box_events",
    "box_patches",
    "count",
    "detect",
    "load_config",
    "open_recording",
    "preset",
    "write_dataset",
]

# Imported on first use, so that the command line starts without NumPy and Numba.
_LAZY = {
    "Counter": "snn_rpn.counting",
    "count": "snn_rpn.counting",
    "Detector": "snn_rpn.detector",
    "detect": "snn_rpn.detector",
    "open_recording": "snn_rpn.recordings.recording",
    "box_events": "snn_rpn.classifier",
    "box_patches": "snn_rpn.classifier",
    "write_dataset": "snn_rpn.classifier",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module(_LAZY[name]), name))


def __dir__() -> list[str]:
    return __all__
