"""The part of a sensor that the network sees: flipped, then masked and cropped, then binned."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from snn_rpn_model.spec.errors import UserError

MAX_SENSOR_SIDE = 2048
MIN_NETWORK_SIDE = 32  # a smaller picture lies in the network's top left corner

Size = tuple[int, int]  # width and height
Region = tuple[int, int, int, int]  # left, top, width and height


@dataclass(frozen=True)
class View:
    """`region` and `masks` are in pixels of the flipped sensor."""

    sensor: Size
    flip_x: bool
    flip_y: bool
    region: Region
    masks: tuple[Region, ...]
    binning: int

    def __post_init__(self) -> None:
        width, height = self.sensor
        x, y, w, h = self.region
        if x + w > width or y + h > height:
            raise UserError(f"--roi {x},{y},{w},{h} reaches past the {width}x{height} sensor")
        for x, y, w, h in self.masks:
            if x >= width or y >= height:
                raise UserError(f"--mask {x},{y},{w},{h} lies outside the {width}x{height} sensor")

    @property
    def size(self) -> Size:
        _, _, w, h = self.region
        return -(-w // self.binning), -(-h // self.binning)

    @property
    def network_size(self) -> Size:
        width, height = (max(side, MIN_NETWORK_SIDE) for side in self.size)
        return width, height

    @property
    def resizes(self) -> bool:
        return self.binning > 1 or self.region != (0, 0, *self.sensor)

    @property
    def moves(self) -> bool:
        """Whether the network's pixels are not the sensor's own."""
        return self.resizes or self.flip_x or self.flip_y

    @property
    def is_whole(self) -> bool:
        """Whether it leaves every event as it is."""
        return not (self.moves or self.masks)


@dataclass(frozen=True, kw_only=True)
class ViewOptions:
    """A view as a user states it, for a sensor whose size may not be known yet."""

    sensor: Size | None = None
    flip_x: bool = False
    flip_y: bool = False
    roi: Region | None = None
    masks: tuple[Region, ...] = ()
    binning: int = 1

    def __post_init__(self) -> None:
        self._convert("sensor", _size, "(width, height) in whole pixels")
        self._convert("roi", _region, "(x, y, w, h) in whole pixels")
        self._convert("masks", lambda masks: tuple(map(_region, masks)), "a list of (x, y, w, h) in whole pixels")
        self._convert("binning", _whole, "a whole number")
        for name in ("flip_x", "flip_y"):
            self._convert(name, _flag, "True or False")
        if self.sensor and not all(1 <= side <= MAX_SENSOR_SIDE for side in self.sensor):
            raise UserError(f"a side of the sensor may be 1 to {MAX_SENSOR_SIDE} pixels, not {self.sensor}")
        if not 1 <= self.binning <= MAX_SENSOR_SIDE:
            raise UserError(f"the binning may be 1 to {MAX_SENSOR_SIDE}, not {self.binning}")
        for x, y, w, h in filter(None, (*self.masks, self.roi)):
            if min(x, y) < 0 or min(w, h) < 1:
                raise UserError(f"the region {x},{y},{w},{h} needs a corner from 0,0 and a size from 1,1")

    def _convert(self, name: str, convert: Callable[[Any], Any], wanted: str) -> None:
        """To plain Python values, since callers may give lists and NumPy's types."""
        if (value := getattr(self, name)) is getattr(type(self), name):
            return
        try:
            object.__setattr__(self, name, convert(value))
        except (TypeError, ValueError, OverflowError):
            raise UserError(f"{name} must be {wanted}, not {reprlib.repr(value)}") from None

    @property
    def view_parameters(self) -> dict[str, Any]:
        """Those that differ from the whole sensor's."""
        return {name: getattr(self, name) for name, whole in WHOLE_VIEW.items() if getattr(self, name) != whole}

    def view_of(self, sensor: Size) -> View:
        return View(sensor, self.flip_x, self.flip_y, self.roi or (0, 0, *sensor), self.masks, self.binning)


WHOLE_VIEW: dict[str, Any] = {field.name: field.default for field in fields(ViewOptions) if field.name != "sensor"}


def overlaid(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    """Parameters over others. Masks add up, and one that both have counts once."""
    masks = [mask for layer in (below, above) for mask in ViewOptions(masks=layer.get("masks", ())).masks]
    return below | above | ({"masks": tuple(dict.fromkeys(masks))} if masks else {})


def _flag(flag: Any) -> bool:
    if flag not in (False, True):
        raise ValueError
    return bool(flag)


def _whole(number: Any) -> int:
    if int(number) != number:
        raise ValueError
    return int(number)


def _size(sides: Any) -> Size:
    width, height = map(_whole, sides)
    return width, height


def _region(numbers: Any) -> Region:
    x, y, w, h = map(_whole, numbers)
    return x, y, w, h
