"""Listens to the sensor on a board's pins."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Self

from snn_rpn.board.frames import FrameDecoder, warm_up
from snn_rpn.board.ports import VIRTUAL, connect
from snn_rpn.board.session import Session
from snn_rpn.board.transport import Transport
from snn_rpn.support.alerts import Alerts
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Boxes
from snn_rpn_model.spec.link import LINK_REGISTERS

log = logging.getLogger(__name__)

STATS_PERIOD_S = 0.5
NO_SENSOR_AFTER_US = 2_000_000  # a real sensor's noise never pauses for so long


class LiveSensor:
    """A context manager, and an endless iterator over the boxes of each frame. Time starts from 0 on entry.

    The board holds little, so keep the loop's body short: events that find no room are lost, as `sensor_dropped`.
    """

    def __init__(self, port: str | Transport, config: Config) -> None:
        if port == VIRTUAL:
            raise UserError("the virtual board has no sensor; give a recording, or play one with snn-rpn virtual")
        self._port, self._config = port, config
        self._frames, self._warned = 0, set[str]()
        self._alerts, self._box_count = Alerts(config), 0

    def __enter__(self) -> Self:
        # Numba loads or compiles the clustering at its first call, which the sensor would not wait for.
        warm_up(self._config)
        with ExitStack() as stack:
            port = self._port
            transport = stack.enter_context(connect(port, self._config)) if isinstance(port, str) else port
            self._session = Session(transport, self._config, 0)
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
                self._alerts.check(self.stats, at_end=True)

    @property
    def stats(self) -> dict[str, int]:
        """`events` from the sensor, of which `dropped` lay outside it or were `sensor_dropped`. Final after exit."""
        stats = self._session.stats | self._decoder.stats | {"boxes": self._box_count}
        return stats | {name: stats[name] + stats["sensor_dropped"] for name in ("events", "dropped")}

    def __iter__(self) -> Iterator[Boxes]:
        session, clock = self._session, self._session.transport.clock
        stats_due_s = clock() + STATS_PERIOD_S
        while True:
            for frame in session.take_frames():
                self._frames += 1
                boxes = self._decoder.boxes([frame])
                self._box_count += len(boxes)
                self._alerts.check(self.stats)
                yield boxes
            if clock() < stats_due_s:
                session.serve()
            else:
                session.update_stats()
                self._warn()
                stats_due_s = clock() + STATS_PERIOD_S

    def _listen(self, on: bool) -> None:
        self._session.write(LINK_REGISTERS["listen"].address, on)
        self._session.update_stats()

    def _warn(self) -> None:
        stats, warnings = self.stats, set()
        if stats["sensor_dropped"]:
            warnings.add("the board is dropping events, as they come faster than its frames can leave")
        if not stats["events"] and self._frames * self._config.frame_us > NO_SENSOR_AFTER_US:
            warnings.add("no event has come from the sensor yet; check its wires and its biases")
        for warning in warnings - self._warned:
            log.warning(warning)
        self._warned |= warnings
        self._alerts.check(stats)
