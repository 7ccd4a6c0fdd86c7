"""How to read a recording."""

import math
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from snn_rpn.support.units import TIME_UNITS_NS
from snn_rpn_model.spec.config import MAX_SENSOR_SIDE
from snn_rpn_model.spec.errors import UserError

Region = tuple[int, int, int, int]  # left, top, width and height


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Each field is an option of the command line, which `cli.options.recording` describes."""

    sensor: tuple[int, int] | None = None
    time_unit: str | None = None
    columns: tuple[str, ...] | None = None
    flip_x: bool = False
    flip_y: bool = False
    start_s: float = 0
    stop_s: float = math.inf
    roi: Region | None = None
    masks: tuple[Region, ...] = ()
    binning: int = 1

    def __post_init__(self) -> None:
        self._convert("sensor", _size, "(width, height) in whole pixels")
        self._convert("columns", _names, "a list of names, such as ['t', 'x', 'y', 'p']")
        self._convert("roi", _region, "(x, y, w, h) in whole pixels")
        self._convert("masks", lambda masks: tuple(map(_region, masks)), "a list of (x, y, w, h) in whole pixels")
        self._convert("binning", _whole, "a whole number")
        for name in ("flip_x", "flip_y"):
            self._convert(name, _flag, "True or False")
        for name in ("start_s", "stop_s"):
            self._convert(name, float, "a number of seconds")
        if self.sensor and not all(1 <= side <= MAX_SENSOR_SIDE for side in self.sensor):
            raise UserError(f"a side of the sensor may be 1 to {MAX_SENSOR_SIDE} pixels, not {self.sensor}")
        if self.time_unit not in (None, *TIME_UNITS_NS):
            raise UserError(f"the time unit {self.time_unit!r} is not one of {', '.join(TIME_UNITS_NS)}")
        if not 0 <= self.start_s < self.stop_s:
            raise UserError(f"the start ({self.start_s} s) must be 0 or more, and before the stop ({self.stop_s} s)")
        if not 1 <= self.binning <= MAX_SENSOR_SIDE:
            raise UserError(f"the binning may be 1 to {MAX_SENSOR_SIDE}, not {self.binning}")
        for x, y, w, h in filter(None, (*self.masks, self.roi)):
            if min(x, y) < 0 or min(w, h) < 1:
                raise UserError(f"the region {x},{y},{w},{h} needs a corner from 0,0 and a size from 1,1")

    def _convert(self, name: str, convert: Callable[[Any], Any], wanted: str) -> None:
        """To plain Python values, since callers may give lists and NumPy's types."""
        if (value := getattr(self, name)) is getattr(Reading, name):
            return
        try:
            object.__setattr__(self, name, convert(value))
        except (TypeError, ValueError, OverflowError):
            raise UserError(f"{name} must be {wanted}, not {reprlib.repr(value)}") from None

    def require_defaults(self, origin_us: int | None = None) -> None:
        """For a command that was given no recording."""
        if self != Reading() or origin_us is not None:
            raise UserError("options such as --roi, --start and --origin-us apply to a recording, but none is given")


def _flag(flag: Any) -> bool:
    if flag not in (False, True):
        raise ValueError
    return bool(flag)


def _whole(number: Any) -> int:
    if int(number) != number:
        raise ValueError
    return int(number)


def _size(sides: Any) -> tuple[int, int]:
    width, height = map(_whole, sides)
    return width, height


def _region(numbers: Any) -> Region:
    x, y, w, h = map(_whole, numbers)
    return x, y, w, h


def _names(names: Any) -> tuple[str, ...]:
    if isinstance(names, str):
        raise TypeError
    return tuple(map(str.strip, names))
