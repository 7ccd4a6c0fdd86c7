"""The one rule for the unit of time, for files, pipes and arrays in memory.

A stated unit is believed, and so is that of a recording's events. Epoch times show theirs by their size. Others are
seconds if they have fractions, and µs if not, for as long as the events then keep a real scene's pace.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from snn_rpn.events import columns_of, from_columns, has_fractions, unit_of
from snn_rpn.events.pace import Pace
from snn_rpn.support.units import TIME_UNITS_NS
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, Events

EPOCH_S = (0.9e9, 4.2e9)  # from 1998 to 2103
COARSEST_FLOAT_US = 5000  # a step of the type that holds the times; a frame is several
ODD_UNIT = re.compile(r"(?i)[(\[]\s*(\d.*s|ps|min(ute)?s?|h|hours?|ticks?|frames?)\s*[)\]]")
ASK = f"give --time-unit {'|'.join(TIME_UNITS_NS)} (time_unit in Python), or a heading such as t_us"

# By identity and span, since an array cannot carry a mark, and its owner may rescale its times in place.
_IN_US: WeakValueDictionary[tuple[int, int], Events] = WeakValueDictionary()


def known_in_us(events: Events) -> Events:
    """Spares these events and their slices the trial, which a small or binned view of a bright scene would fail."""
    if len(events):
        _IN_US[id(events), _span(events)] = events
    return events


class TimeUnit:
    """Turns the chunks of one stream into events in µs, or raises an error that asks for the unit."""

    def __init__(self, stated: str | None = None) -> None:
        if stated not in (None, *TIME_UNITS_NS):
            raise UserError(f"the time unit {stated!r} is not one of {', '.join(TIME_UNITS_NS)}")
        self._stated = stated
        self._guess: str | None = None
        self._must_be_whole = False
        self._pace: Pace | None = None  # while a guess is on trial

    def convert(self, array: Any) -> Events:
        """From a structured array or a table. Copies only where the layout or the unit differs."""
        is_ours = isinstance(array, np.ndarray) and array.dtype == EVENT and array.ndim == 1
        if is_ours and not (self._stated or self._guess) and _is_known_in_us(array):
            self._guess = "us"
        if is_ours and self.of(array["t"], "t") == "us":
            return self._judged(np.ascontiguousarray(array))
        return self.convert_columns(*columns_of(array))

    def convert_columns(self, columns: dict[str, NDArray], heading: str) -> Events:
        """`heading` is that of the column `t`."""
        unit = self.of(columns["t"], heading)
        _require_precision(columns["t"], unit)
        return self._judged(from_columns(columns, unit))

    def convert_all(self, arrays: Iterable[Any]) -> Iterator[Events]:
        yield from map(self.convert, arrays)
        self.finish()

    def finish(self) -> None:
        self._judge(at_end=True)

    def of(self, t: NDArray, heading: str) -> str:
        """The unit of these times. The first that it is given settle the guess."""
        if stated := self._stated or (heading != "t" and unit_of(heading)):
            return stated
        if not self._guess and len(t):
            if ODD_UNIT.search(heading):
                raise UserError(f"the unit in {heading!r} is none of {', '.join(TIME_UNITS_NS)}; convert the times")
            times = _some(t)
            self._guess = _epoch_unit(times, t.dtype)
            if not self._guess:
                self._must_be_whole = not has_fractions(t)
                self._guess, self._pace = "us" if self._must_be_whole else _seconds(times), Pace()
        elif self._must_be_whole and has_fractions(t):
            raise UserError(f"the first times are whole numbers, but later ones are not; {ASK}")
        return self._guess or "us"

    def _judged(self, events: Events) -> Events:
        if self._pace:
            self._pace.feed(events)
            self._judge(at_end=False)
            if self._pace.is_over:
                self._pace = None
        return events

    def _judge(self, at_end: bool) -> None:
        if self._pace and (fault := self._pace.fault(at_end)):
            raise UserError(f"the unit of time is unclear: in {self._guess}, {fault}; {ASK}")


def _span(events: Events) -> int:
    return int(events["t"][-1]) - int(events["t"][0])


def _is_known_in_us(events: Events) -> bool:
    alive = (reference() for reference in _IN_US.valuerefs())  # a copy, as other threads may be reading recordings
    owners = (known for known in alive if known is not None and np.may_share_memory(known, events))
    return any((id(known), _span(known)) in _IN_US for known in owners)


def _some(t: NDArray) -> NDArray:
    return np.nan_to_num(t[:: len(t) // 256 + 1].astype(float), posinf=0, neginf=0).clip(-1e30, 1e30)


def _epoch_unit(times: NDArray, dtype: np.dtype) -> str | None:
    typical = np.median(times)
    for unit in ("ns", "us", "ms"):
        if EPOCH_S[0] < typical * TIME_UNITS_NS[unit] / 1e9 < EPOCH_S[1]:
            if dtype.kind == "f" and len(times) > 1 and all(float(f"{time:.6E}") == time for time in times):
                raise UserError(f"times such as {typical:G} have lost their last digits, as spreadsheets save them")
            if unit == "ms" and not has_fractions(times):
                raise UserError(f"a time such as {typical:.0f} may be an epoch time in ms, or weeks in µs; {ASK}")
            return unit
    return None


def _seconds(times: NDArray) -> str:
    if 1 <= np.median(times) < 1000 and (times.round(3) == times).all():
        raise UserError(
            f"a time such as {times[-1]:.3f} may be in s or ms, or have a thousands mark; remove such marks, or {ASK}"
        )
    return "s"


def _require_precision(t: NDArray, unit: str) -> None:
    if t.dtype.kind == "f" and t.itemsize < 8 and len(t) > 1:
        typical = abs(float(np.median(_some(t))))
        # Epoch seconds that have lost their fractions pass for µs, but then they all fall on a step or two.
        is_stuck = typical > EPOCH_S[0] and len(np.unique(t)) <= 1 + len(t) // 10_000
        step_us = float(np.spacing(t.dtype.type(typical))) * TIME_UNITS_NS[unit] / 1000
        if step_us > COARSEST_FLOAT_US or is_stuck:
            step = "" if is_stuck else f", and step by {step_us / 1000:,.4g} ms"
            raise UserError(f"times such as {typical:G} have lost their last digits in {t.dtype}{step}; use float64")
