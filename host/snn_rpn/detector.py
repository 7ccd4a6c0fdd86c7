"""Events in, boxes out, on any back end."""

import logging
from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np

from snn_rpn.backends import BACKENDS, Backend, BackendFactory, Model
from snn_rpn.events import default_origin_us, whole_us
from snn_rpn.events.sanitiser import Sanitiser
from snn_rpn.events.time_unit import TimeUnit
from snn_rpn.recordings.recording import Recording
from snn_rpn.recordings.view import EXCLUDED, View
from snn_rpn.support.alerts import Alerts
from snn_rpn.support.interrupts import safe_interrupts
from snn_rpn_model.pipeline import BLOCK_EVENTS, SHORT_EVENTS, blocks_of, run_stages
from snn_rpn_model.records import join_records
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import BOX, Boxes, Events

STARTING_EVENTS = 64  # enough to fix the origin, which the back end needs before it can start

log = logging.getLogger(__name__)


class Detector:
    """Takes a stream of events in chunks of any size, and gives each frame's boxes when the frame closes.

    Events are those of the whole sensor, and pass through the configuration's view. Boxes are in the sensor's pixels.
    Frame 1 starts at `origin_us`: by default the last multiple of the frame period at or before the first event.
    Without `time_unit`, the unit of their times is found as a file's is.
    Events pass through a `Sanitiser`; `stats` counts what it drops or changes, and `flush` logs a warning of it.
    Where boxes go missing, `feed` and `advance` warn at once, and `feed_all` leaves it to `flush`. Those warnings start
    with `name`.
    """

    def __init__(
        self,
        config: Config,
        backend: str | BackendFactory = "model",
        origin_us: int | None = None,
        name: str | None = None,
        *,
        time_unit: str | None = None,
    ) -> None:
        if isinstance(backend, str) and backend not in BACKENDS:
            raise UserError(f"backend = {backend!r} is not one of {', '.join(BACKENDS)}")
        self.config = config
        self.origin_us = None if origin_us is None else whole_us(origin_us, "the origin")
        self._start = BACKENDS[backend] if isinstance(backend, str) else backend
        self._backend: Backend | None = None
        self._unit = TimeUnit(time_unit)
        self._sanitiser = Sanitiser(*config.sensor_size, origin_us=self.origin_us)
        self._view, self._excluded = View.of(config.view), 0
        self._alerts, self._box_count, self._warned = Alerts(config, name), 0, set[str]()
        self._prefix = f"{name}: " if name else ""
        self._now_us = self._flushed_frame = 0

    @classmethod
    def of_recording(
        cls, recording: Recording, config: Config, backend: str | BackendFactory = "model", origin_us: int | None = None
    ) -> Self:
        """For the recording's `whole_chunks`, with its size, its view and its origin."""
        origin_us = recording.origin_us(config.frame_us) if origin_us is None else origin_us
        return cls(recording.fit(config), backend, origin_us, recording.name, time_unit="us")

    @property
    def stats(self) -> dict[str, int]:
        """`events` given, those `dropped` or `excluded`, the sanitiser's other counts, `boxes`, and the back end's."""
        ours, theirs = self._sanitiser.counts, self._backend.stats if self._backend else {}
        dropped = ours["dropped"] + theirs.get("dropped", 0)
        totals = {"events": ours["events"], "dropped": dropped, "excluded": self._excluded, "boxes": self._box_count}
        return ours | theirs | totals

    @safe_interrupts()
    def feed(self, events: Events) -> Boxes:
        """`events` is a structured array or a DataFrame with the fields `t`, `x` and `y`."""
        frame, boxes = self._open_frame, self._feed(events)
        # Checking takes as long as a small chunk does, and there is news only when a frame has closed.
        if self._open_frame != frame or len(events) > SHORT_EVENTS:
            self._alerts.check(self.stats)
        return boxes

    def _feed(self, events: Events) -> Boxes:
        events = self._unit.convert(events)
        if len(events) > SHORT_EVENTS:
            return self._feed_all(blocks_of(events))
        return self._counted([self._pass_on(self._sanitiser.feed(events))])

    @safe_interrupts()
    def feed_all(self, chunks: Iterable[Events]) -> Boxes:
        """As `feed` on each chunk, but faster: two threads take turns to ask for a chunk and to work on it."""
        return self._feed_all(map(self._unit.convert, chunks))

    def _feed_all(self, chunks: Iterable[Events]) -> Boxes:
        blocks, found = _blocks(chunks), []
        for block in blocks:
            found.append(self._pass_on(self._sanitiser.feed(block)))
            if isinstance(self._backend, Model):
                # A chunk is taken in before the next is asked for, since its maker may use the same array again.
                take_in, *stages = self._backend.stages
                found += run_stages(map(take_in, map(self._seen, map(self._sanitiser.feed, blocks))), stages)
                found.append(self._catch_up(self._backend))
                break
        return self._counted(found)

    @safe_interrupts()
    def advance(self, t_us: int) -> Boxes:
        """Lets time pass with no event, so that a quiet sensor's frame closes."""
        held, now_us = self._sanitiser.advance(whole_us(t_us, "the time"))
        found = [self._pass_on(held)]
        if self._backend:
            self._now_us = now_us
            found.append(self._backend.advance(now_us))
        boxes = self._counted(found)
        self._alerts.check(self.stats)
        return boxes

    @safe_interrupts()
    def flush(self) -> Boxes:
        """Closes the open frame early. If the stream goes on, the rest of that frame's events count for the next."""
        rest = self._sanitiser.flush()
        self._unit.finish()
        found = [self._pass_on(rest)]
        excluded = [f"{self._prefix}{EXCLUDED}: {self._excluded:,}"] if self._excluded else []
        warnings = [*self._sanitiser.warnings, *excluded]
        for warning in warnings:
            if warning not in self._warned:
                log.warning(warning)
        self._warned = set(warnings)
        # To close a frame that has not begun would put the frames ahead of the clock.
        if self._backend and self._open_frame > self._flushed_frame:
            self._flushed_frame = self._open_frame
            found.append(self._backend.flush())
        boxes = self._counted(found)
        self._alerts.check(self.stats, at_end=True)
        return boxes

    def _counted(self, found: list[Boxes]) -> Boxes:
        boxes = found[0] if len(found) == 1 else join_records(found, BOX)
        self._box_count += len(boxes)
        return self._view.restore(boxes)

    def _pass_on(self, events: Events) -> Boxes:
        if not len(events):
            return np.empty(0, BOX)
        if self._backend is None:
            if self.origin_us is None:
                self.origin_us = default_origin_us(events["t"][0], self.config.frame_us)
            self._backend = self._start(self.config, self.origin_us)
        seen = self._seen(events)
        boxes = self._backend.feed(seen) if len(seen) else np.empty(0, BOX)
        return boxes if seen is events else join_records([boxes, self._catch_up(self._backend)], BOX)

    def _seen(self, events: Events) -> Events:
        seen = self._view.apply(events)
        self._excluded += len(events) - len(seen)
        if len(events):
            self._now_us = int(events["t"][-1])
        return seen

    def _catch_up(self, backend: Backend) -> Boxes:
        """An event that the view leaves out still tells the time, as it does in the hardware."""
        return backend.advance(self._now_us) if self._excluded else np.empty(0, BOX)

    @property
    def _open_frame(self) -> int:
        """By the stream's clock, or 0 before the first event."""
        return (self._now_us - (self.origin_us or 0)) // self.config.frame_us + 1 if self._backend else 0

    def close(self) -> None:
        """Releases a simulator or a serial port."""
        if self._backend:
            self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _blocks(chunks: Iterable[Events]) -> Iterator[Events]:
    """The first is short, since nothing shares the work until it has started the back end."""
    for index, chunk in enumerate(chunks):
        for part in [chunk] if index else np.split(chunk, [STARTING_EVENTS]):
            yield from [part] if len(part) <= BLOCK_EVENTS else blocks_of(part)


def detect(
    events: Events | Recording,
    config: Config | None = None,
    backend: str | BackendFactory = "model",
    origin_us: int | None = None,
    *,
    time_unit: str | None = None,
) -> Boxes:
    """All the boxes of events that are in memory, or of a `Recording`: those that the command gives for it."""
    if isinstance(events, Recording):
        if time_unit:
            raise UserError("a recording's time_unit is given to open_recording")
        with Detector.of_recording(events, config or Config(), backend, origin_us) as detector:
            return join_records([detector.feed_all(events.whole_chunks()), detector.flush()], BOX)
    if config is None:
        raise UserError("events in memory need a configuration with the sensor's size: preset(width=..., height=...)")
    with Detector(config, backend, origin_us, time_unit=time_unit) as detector, safe_interrupts():
        # Not `feed`, which would warn before the last frame is counted.
        return join_records([detector._feed(events), detector.flush()], BOX)
