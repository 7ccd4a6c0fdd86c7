"""What a reader is given, and what it gives back."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path

from snn_rpn.support.units import WRAP_US
from snn_rpn_model.spec.config import MAX_SENSOR_SIDE
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Events

CHUNK_EVENTS = 1 << 18
MAX_EVENTS = 10**11  # a day at over a million a second
CUT_SHORT = "the file is cut short; the events before the cut are used"


@dataclass(frozen=True)
class Request:
    file: BufferedReader
    path: Path | None  # None for a pipe
    time_unit: str | None
    columns: tuple[str, ...] | None
    warn: Callable[[str], None]
    resources: ExitStack  # closed once the chunks have been read
    camera: str | None = None  # to read, of several
    metavision_clock: bool = False

    def seekable_path(self, format_name: str) -> Path:
        if self.path is None:
            raise UserError(f"{format_name} cannot be read from a pipe; give the file's name")
        return self.path


@dataclass(frozen=True)
class Source:
    """Times in µs and coordinates as the file has them."""

    format: str
    chunks: Iterator[Events]
    size: tuple[int, int] | None = None
    length: int | None = None  # in events, where the header tells
    possible_sizes: tuple[tuple[int, int], ...] = ()  # where the file leaves only these open; `size` is the likeliest
    camera: str | None = None  # that is read, in a format that names them
    wrap_us: int = WRAP_US
    is_slow: bool = False  # to decode
    pixels: Iterator[Events] | None = None  # in place of `chunks`, and quicker: the fields x and y alone, of any type
    x_from_right: bool = False
    y_from_bottom: bool = False

    def __post_init__(self) -> None:
        if self.size and not all(1 <= side <= MAX_SENSOR_SIDE for side in self.size):
            width, height = self.size
            raise UserError(f"the header claims a {width}x{height} sensor; a side may be 1 to {MAX_SENSOR_SIDE} pixels")
        if self.length and not 0 <= self.length <= MAX_EVENTS:
            raise UserError(f"the header claims {self.length:,} events; the limit is {MAX_EVENTS:,}")
