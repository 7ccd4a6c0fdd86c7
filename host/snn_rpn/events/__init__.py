"""Users' arrays become the one event type that the back ends take. The modules here make a stream of them sane."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snn_rpn.support.tables import find_columns, plain_heading, require_numbers
from snn_rpn.support.units import TIME_UNITS_NS
from snn_rpn_model.compiling import njit
from snn_rpn_model.records import join_records
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, OUTSIDE, Events

NEVER_US = 2**60  # stands for a time that is not a number, or too large to compute with
UNIT_WORDS = {
    prefix + second: f"{short}s"
    for prefix, short in (("", ""), ("m", "m"), ("milli", "m"), ("u", "u"), ("micro", "u"), ("n", "n"), ("nano", "n"))
    for second in ("s", "sec", "secs", "second", "seconds")
}
PLACE_WORDS = ("addr", "address", "coord", "coordinate", "pos", "position", "px", "pixel")
ALIASES = {
    "t": {time + unit for time in ("t", "ts", "time", "timestamp", "timestamps") for unit in ("", *UNIT_WORDS)},
    "x": {"x", "xs", "col", "column", *(f"x{word}" for word in PLACE_WORDS)},
    "y": {"y", "ys", "row", *(f"y{word}" for word in PLACE_WORDS)},
    "p": {"p", "ps", "pol", "polarity", "polarities", "on", "sign"},
}


def as_events(array: Any) -> Events:
    """From a structured array or a table whose times are known to be in µs. `TimeUnit` takes any other."""
    return from_columns(columns_of(array)[0], "us")


def columns_of(array: Any) -> tuple[dict[str, NDArray], str]:
    """Those of a structured array or a table, by role, and the heading of the time."""
    if is_table(array):
        names = list(getattr(array, "columns", array))
    elif isinstance(array, np.ndarray) and array.dtype.names and array.ndim == 1:
        names = list(array.dtype.names)
    else:
        raise UserError("events must be a one-dimensional structured array with the fields t (in µs), x and y")
    places = find_columns([str(name) for name in names], ALIASES, "txy")
    columns = {role: np.asarray(array[names[place]]) for role, place in places.items()}
    require_numbers(columns)
    if len({len(column) for column in columns.values()}) > 1:
        raise UserError("the columns of the events differ in length")
    return columns, str(names[places["t"]])


def is_table(events: Any) -> bool:
    """A DataFrame, of pandas or Polars, or a dictionary of columns."""
    return isinstance(events, Mapping) or hasattr(events, "columns")


def from_columns(columns: dict[str, NDArray], unit: str) -> Events:
    """A time or a coordinate that does not fit its field stays far from any real one: it never wraps around."""
    t = _microseconds(columns["t"], TIME_UNITS_NS[unit])
    events = np.empty(len(t), EVENT)
    p = columns.get("p", np.zeros(len(t), bool))
    _pack(as_native(t), as_native(columns["x"]), as_native(columns["y"]), as_native(p), events)
    return events


def unit_of(heading: str) -> str | None:
    """The unit in a heading such as `t_ns` or `Time (s)`."""
    # An s that is not set apart is a plural, as in `times`.
    rest = re.sub(r"^[\W_]*t(ime([\W_]*stamp)?)?(s(?!ec))?", "", plain_heading(heading))
    words = (re.sub(r"[\W_]", "", part) for part in re.split(r"[(\[]", rest))
    return next((UNIT_WORDS[word] for word in words if word in UNIT_WORDS), None)


def has_fractions(values: NDArray) -> bool:
    return values.dtype.kind == "f" and bool((np.abs(np.modf(values)[0]) > 0).any())


def whole_us(t_us: int, what: str) -> int:
    if not abs(t_us) < NEVER_US or t_us != int(t_us):
        raise UserError(f"{what} must be a whole number of µs on the events' clock, not {t_us}")
    return int(t_us)


def default_origin_us(first_us: int, frame_us: int) -> int:
    """Where frame 1 starts: the last multiple of the frame period at or before the first event."""
    return int(first_us) // frame_us * frame_us


def join(chunks: Iterable[Events]) -> Events:
    return join_records(chunks, EVENT)


def as_native(values: NDArray) -> NDArray:
    """In a type that Numba takes."""
    return values.astype(float if values.dtype.kind == "f" else values.dtype.newbyteorder("="), copy=False)


@njit(cache=True, nogil=True)
def _pack(t: NDArray, x: NDArray, y: NDArray, p: NDArray, events: Events) -> None:
    for index in range(len(events)):
        event = events[index]
        event.t, event.x, event.y, event.p = t[index], nearest_pixel(x[index]), nearest_pixel(y[index]), p[index] > 0


@njit(cache=True)
def nearest_pixel(coordinate: float) -> np.uint16:
    if isinstance(coordinate, float):  # decided when compiled
        return np.uint16(coordinate + 0.5 if -0.5 <= coordinate < OUTSIDE else OUTSIDE)
    return np.uint16(min(np.uint64(coordinate), np.uint64(OUTSIDE)))


def _microseconds(times: NDArray, unit_ns: int) -> NDArray:
    if times.dtype.kind == "f" or unit_ns > 1000:
        with np.errstate(over="ignore"):
            scaled = np.rint(times.astype(float) * (unit_ns / 1000))
        return np.nan_to_num(scaled, nan=NEVER_US).clip(-NEVER_US, NEVER_US)
    if times.dtype == np.uint64:
        times = np.minimum(times, np.iinfo(np.int64).max)
    return times if unit_ns == 1000 else times.astype(np.int64) // 1000
