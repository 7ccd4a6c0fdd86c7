"""Listens to the sensor on a board's pins."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Self

from snn_rpn.board.frames import FrameDecoder, warm_up
from snn_rpn.board.ports import VIRTUAL, connect
from snn_rpn.board.session import Session
from snn_rpn.board.transport import LinkError, Transport
from snn_rpn.recordings.view import View
from snn_rpn.support.alerts import Alerts
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Boxes
from snn_rpn_model.spec.link import LINK_REGISTERS

log = logging.getLogger(__name__)

STATS_PERIOD_S = 0.5
SILENCE_S = 2.0  # a real sensor's noise never pauses for so long
OUTSIDE_SHARE, LEAST_OUTSIDE = 0.02, 20  # a sound bus carries no such event
NO_EVENTS_ADVICE = "check its request wire and ground, its biases, and that external AER control is on"
OUTSIDE_ADVICE = "check that the board is built for this sensor, and that no data wire is loose or swapped"


class LiveSensor:
    """A context manager, and an endless iterator over the boxes of each frame. Time starts from 0 on entry.

    The board applies the configuration's view, and the boxes are in the sensor's pixels.
    The board holds little, so keep the loop's body short: events that find no room are lost, as `sensor_dropped`.
    """

    def __init__(self, port: str | Transport, config: Config) -> None:
        if port == VIRTUAL:
            raise UserError("the virtual board has no sensor; give a recording, or play one with snn-rpn virtual")
        self._port, self._config, self._view = port, config, View.of(config.view)
        self._frames, self._warned = 0, set[str]()
        self._alerts, self._box_count = Alerts(config), 0
        self.rate_hz: float | None = None  # of events, over the last half second or so
        self._events_seen, self._watched_s, self._heard_s = 0, 0.0, 0.0

    def __enter__(self) -> Self:
        # Numba loads or compiles the clustering at its first call, which the sensor would not wait for.
        warm_up(self._config)
        with ExitStack() as stack:
            port = self._port
            transport = stack.enter_context(connect(port, self._config)) if isinstance(port, str) else port
            self._session = Session(transport, self._config, 0, listens=True)
            self._decoder = FrameDecoder(self._config, 0, self._session.sends_boxes)
            self._listen(True)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._stack:
            if failure is None:
                self._listen(False)
                events = None
                while events != self.stats["events"]:  # until the sensor's buffer is empty
                    events = self.stats["events"]
                    self._session.update_stats()
                if lost := self.stats["sensor_dropped"]:
                    log.warning(f"events that the board had no room for: {lost:,} of {self.stats['events']:,}")
                self._warn_of_outside()
                self._alerts.check(self.stats, at_end=True)

    @property
    def stats(self) -> dict[str, int]:
        """`events` from the sensor, of which `dropped` lay outside it or were `sensor_dropped`. Final after exit."""
        stats = self._session.stats | self._decoder.stats | {"boxes": self._box_count}
        return stats | {name: stats[name] + stats["sensor_dropped"] for name in ("events", "dropped")}

    @property
    def elapsed_s(self) -> float:
        """On the board's clock, to the end of the last frame that was given."""
        return self._frames * self._config.frame_us / 1e6

    def __iter__(self) -> Iterator[Boxes]:
        session, clock = self._session, self._session.transport.clock
        stats_due_s = clock() + STATS_PERIOD_S
        while True:
            yield from self._boxes()
            try:
                session.serve()
                if session.frames_waiting and clock() >= stats_due_s:  # only a frame tells the board's time
                    session.update_stats()
                    self._watch(self._frames + session.frames_waiting)
                    stats_due_s = clock() + STATS_PERIOD_S
            except LinkError:
                yield from self._boxes()
                raise

    def _boxes(self) -> Iterator[Boxes]:
        for frame in self._session.take_frames():
            self._frames += 1
            boxes = self._decoder.boxes([frame])
            self._box_count += len(boxes)
            self._alerts.check(self.stats)
            yield self._view.restore(boxes)

    def _listen(self, on: bool) -> None:
        self._session.write(LINK_REGISTERS["listen"].address, on)
        self._session.update_stats()

    def _watch(self, frames: int) -> None:
        stats, now_s = self.stats, frames * self._config.frame_us / 1e6
        events = stats["events"] - self._events_seen
        self.rate_hz = events / (now_s - self._watched_s)
        self._events_seen, self._watched_s = stats["events"], now_s
        if events:
            self._heard_s = now_s
            self._warned.discard("silence")  # the next is news again
        elif now_s - self._heard_s >= SILENCE_S:
            fault = "the sensor has sent nothing" if stats["events"] else "no event has come from the sensor"
            self._warn("silence", f"{fault} for {now_s - self._heard_s:.0f} s; {NO_EVENTS_ADVICE}")
        if stats["sensor_dropped"]:
            self._warn("room", "the board is dropping events, as they come faster than its frames can leave")
        self._warn_of_outside()
        self._alerts.check(stats)

    def _warn_of_outside(self) -> None:
        outside, events = self._session.stats["dropped"], self._session.stats["events"]
        if outside >= max(OUTSIDE_SHARE * events, LEAST_OUTSIDE):
            size = "x".join(map(str, self._config.sensor_size))
            self._warn("outside", f"{outside / events:.0%} of the events lie outside {size}; {OUTSIDE_ADVICE}")

    def _warn(self, subject: str, message: str) -> None:
        if subject not in self._warned:
            log.warning(message)
            self._warned.add(subject)
