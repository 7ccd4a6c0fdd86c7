"""How a sensor's pixels appear on its word-serial bus, and how slowly the bus must be answered."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from snn_rpn_model.spec.errors import UserError

MAX_DELAY_NS = 500


class Wiring(NamedTuple):
    """What the camera's own logic and software undo, before a recording is written."""

    transposed: bool = False  # a row of the bus is a column of the picture
    from_bottom: bool = False  # the picture's rows are counted upwards


class Camera(NamedTuple):
    size: tuple[int, int]  # of the picture
    wiring: Wiring


CAMERAS = {
    "davis240": Camera((240, 180), Wiring(from_bottom=True)),
    "davis346": Camera((346, 260), Wiring(transposed=True)),
    "davis640": Camera((640, 480), Wiring(transposed=True, from_bottom=True)),
}


@dataclass(frozen=True)
class SensorPort:
    """A sensor of a DAVIS's size is wired as that DAVIS, unless it has `plain_wiring`.

    A delay is the least time from a request until its word is read and acknowledged. A hold is the least time for which
    the acknowledge outlasts the request. A row's defaults are those of the maker's logic, at 80 MHz.
    """

    width: int
    height: int
    plain_wiring: bool = False
    row_delay_ns: int = 50
    row_hold_ns: int = 40
    column_delay_ns: int = 0
    column_hold_ns: int = 0

    def __post_init__(self) -> None:
        for name in DELAYS:
            if not 0 <= getattr(self, name) <= MAX_DELAY_NS:
                raise UserError(f"{name} = {getattr(self, name)} is outside its range, 0 to {MAX_DELAY_NS}")

    @property
    def camera(self) -> str | None:
        names = (name for name, camera in CAMERAS.items() if camera.size == (self.width, self.height))
        return None if self.plain_wiring else next(names, None)

    @property
    def wiring(self) -> Wiring:
        return CAMERAS[self.camera].wiring if self.camera else Wiring()

    @property
    def columns(self) -> int:
        """As the bus has them."""
        return self.height if self.wiring.transposed else self.width

    @property
    def rows(self) -> int:
        return self.width if self.wiring.transposed else self.height

    @property
    def column_bits(self) -> int:
        return (self.columns - 1).bit_length()

    @property
    def row_bits(self) -> int:
        return (self.rows - 1).bit_length()

    @property
    def wires(self) -> int:
        """The top wire is high for a column, which lies above the polarity, and low for a row, from wire 0."""
        return max(self.column_bits + 1, self.row_bits) + 1

    @property
    def changes(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        return {name: getattr(self, name) for name in OPTIONS if getattr(self, name) != getattr(SensorPort, name)}

    def to_bus(self, x: Any, y: Any) -> tuple[Any, Any]:
        """The column and the row of a pixel, or of arrays of them."""
        y = self.height - 1 - y if self.wiring.from_bottom else y
        return (y, x) if self.wiring.transposed else (x, y)

    def to_picture(self, column: Any, row: Any) -> tuple[Any, Any]:
        x, y = (row, column) if self.wiring.transposed else (column, row)
        return x, self.height - 1 - y if self.wiring.from_bottom else y


OPTIONS = [option.name for option in fields(SensorPort) if option.name not in ("width", "height")]
DELAYS = [name for name in OPTIONS if name.endswith("_ns")]
