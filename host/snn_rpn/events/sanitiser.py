"""The one place where time and coordinates are made sane, for every format and every back end."""

from collections.abc import Iterable, Iterator

import numpy as np

from snn_rpn.events.clock import JUMP_US, Clock
from snn_rpn.events.sort_order import SortOrder
from snn_rpn.support.units import WRAP_US
from snn_rpn_model.compiling import njit
from snn_rpn_model.records import select_records
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, Events

# More than a few events outside the sensor mean that it is the wrong sensor: (least count, least share).
MANY_OUTSIDE = (20, 0.05)
MANY_SWAPPED = (100, 0.005)
ENOUGH_OUTSIDE = 10_000  # to judge before the stream ends
UNSORTED = (200, 0.75)  # (least count, least share) of late and stray events that no faults of a sorted stream explain
BATCH_LAG_US = 5000  # on average, which hardly moves a box; simulators go pixel by pixel through each step

WARNINGS = {
    "outside": "events dropped for lying outside the sensor",
    "early": "events dropped for coming before frame 1",
    "stray": "events dropped for a stamp far from their neighbours'",
    "late": "events out of order, taken as arriving now",
    "wraps": "wraps of the timestamp counter, across which time goes on",
    "restarts": "restarts of the clock or loops of the playback, across which time goes on",
}


class Sanitiser:
    """Gives events that lie inside the sensor, in order of time, and counts what it drops or changes."""

    def __init__(self, width: int, height: int, wrap_us: int = WRAP_US, origin_us: int | None = None) -> None:
        self._origin_us = origin_us
        self._width, self._height = width, height
        self._clock = Clock(wrap_us)
        self._order = SortOrder()
        self._events = self._outside = self._inside_if_swapped = self._early = 0

    @property
    def counts(self) -> dict[str, int]:
        counts = {"outside": self._outside, "early": self._early} | self._clock.counts
        return {"events": self._events, "dropped": self._outside + self._early + counts["stray"]} | counts

    @property
    def warnings(self) -> list[str]:
        counts = self.counts
        warnings = [f"{text}: {counts[name]:,}" for name, text in WARNINGS.items() if counts[name]]
        if self._inside_if_swapped == self._outside >= MANY_OUTSIDE[0]:
            warnings.append("all the events outside the sensor would fit it with x and y swapped")
        return warnings

    def clean(self, chunks: Iterable[Events]) -> Iterator[Events]:
        yield from map(self.feed, chunks)
        yield self.flush()

    def feed(self, events: Events) -> Events:
        """The events just after a jump in time are held back until it is confirmed."""
        is_clean = _is_inside_and_steady(events, self._width, self._height)
        inside = events if is_clean else self._drop_outside(events)
        self._events += len(events)
        self._order.feed(inside)
        return self._drop_early(self._clock.feed(inside, is_steady=is_clean))

    def advance(self, t_us: int) -> tuple[Events, int]:
        held, now_us = self._clock.advance(t_us)
        return self._drop_early(held), now_us

    def flush(self) -> Events:
        self._order.require_time()
        self._check_sensor(self._outside, self._inside_if_swapped, self._events)
        rest = self._clock.feed(np.empty(0, EVENT), is_last=True)
        is_batched = self._clock.mean_lag_us <= BATCH_LAG_US
        misplaced = self._clock.counts["stray"] + (0 if is_batched else self._clock.counts["late"])
        if misplaced > max(UNSORTED[0], UNSORTED[1] * self._events):
            raise UserError(f"{misplaced:,} of {self._events:,} events are out of order; sort them by time")
        return self._drop_early(rest)

    def _drop_early(self, events: Events) -> Events:
        if self._origin_us is None or not len(events) or events["t"][0] >= self._origin_us:
            return events
        early = int(np.searchsorted(events["t"], self._origin_us))
        self._early += early
        return events[early:]

    def _drop_outside(self, events: Events) -> Events:
        is_inside = (events["x"] < self._width) & (events["y"] < self._height)
        if is_inside.all():
            return events
        places = np.flatnonzero(~is_inside)
        fits_swapped = (events["y"][places] < self._width) & (events["x"][places] < self._height)
        # At fixed counts, so that the verdict does not depend on the chunks.
        for index in range(ENOUGH_OUTSIDE - 1 - self._outside % ENOUGH_OUTSIDE, len(places), ENOUGH_OUTSIDE):
            swapped = self._inside_if_swapped + int(fits_swapped[: index + 1].sum())
            self._check_sensor(self._outside + index + 1, swapped, self._events + int(places[index]) + 1)
        self._outside += len(places)
        self._inside_if_swapped += int(fits_swapped.sum())
        return select_records(events, is_inside)

    def _check_sensor(self, outside: int, inside_if_swapped: int, events: int) -> None:
        def reaches(count: int, share: float) -> bool:
            return outside >= count and outside > share * events

        looks_swapped = inside_if_swapped > 0.95 * outside
        if reaches(*MANY_OUTSIDE) or (looks_swapped and reaches(*MANY_SWAPPED)):
            cause = (
                "x and y look swapped, or else the width and height: see --columns and --sensor"
                if looks_swapped
                else "its size looks wrong: give the right one, as with --sensor WxH"
            )
            sensor = f"{self._width}x{self._height}"
            raise UserError(f"{outside:,} of the first {events:,} events lie outside the {sensor} sensor; {cause}")


@njit(cache=True, nogil=True)
def _is_inside_and_steady(events: Events, width: int, height: int) -> bool:
    """In one pass, which is all that a clean chunk costs."""
    previous_us = events[0].t if len(events) else 0
    for index in range(len(events)):
        event = events[index]
        if event.x >= width or event.y >= height or np.uint64(event.t - previous_us) > JUMP_US:
            return False
        previous_us = event.t
    return True
