"""Sends recorded events through a board."""

from collections.abc import Callable
from contextlib import ExitStack

from snn_rpn.backends import BackendFactory
from snn_rpn.board.frames import FrameDecoder
from snn_rpn.board.ports import connect
from snn_rpn.board.session import Session
from snn_rpn.board.transport import Transport
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Boxes, Events
from snn_rpn_model.spec.link import CommandEncoder


def board_backend(port: str) -> BackendFactory:
    """The back end for the board on a serial port, or for a simulated one if the port is "virtual"."""

    def start(config: Config, origin_us: int) -> Replay:
        with ExitStack() as stack:
            replay = Replay(stack.enter_context(connect(port, config)), config, origin_us)
            replay.close = stack.pop_all().close
        return replay

    return start


class Replay:
    """Each call returns once the board has sent every frame that the call closes."""

    def __init__(self, transport: Transport, config: Config, origin_us: int) -> None:
        self.close: Callable[[], None] = transport.close
        self._session = Session(transport, config, origin_us)
        self._encoder = CommandEncoder(config, origin_us)
        self._decoder = FrameDecoder(config, origin_us, self._session.sends_boxes)
        self._events = self._frames = 0

    @property
    def stats(self) -> dict[str, int]:
        return self._session.stats | self._decoder.stats

    def feed(self, events: Events) -> Boxes:
        self._events += len(events)
        return self._run(self._encoder.events(events))

    def advance(self, t_us: int) -> Boxes:
        return self._run(self._encoder.advance(t_us))

    def flush(self) -> Boxes:
        return self._run(self._encoder.flush())

    def _run(self, commands: bytes) -> Boxes:
        session = self._session
        frames = session.run(commands, self._encoder.frames_closed - self._frames)
        self._frames += len(frames)
        counted, sent = (self.stats["events"], self._frames), (self._events, self._encoder.frames_closed)
        if counted != sent:
            raise UserError(f"{session.transport.name}: the board counts (events, frames) = {counted}, not {sent}")
        return self._decoder.boxes(frames)
