"""The IP's input path, up to the core, as long as no FIFO overflows."""

from snn_rpn_model.plain.decoders import Decoder, Word
from snn_rpn_model.plain.time_guard import TimeGuard
from snn_rpn_model.spec.axi import InputPort
from snn_rpn_model.spec.words import Kind


class Intake:
    def __init__(self, port: InputPort, frame_us: int) -> None:
        self._decoder = Decoder(port)
        self.guard = TimeGuard(port.words.stamp, frame_us)

    @property
    def counts(self) -> dict[str, int]:
        return {"untimed": self._decoder.untimed} | self.guard.counts

    def feed(self, data: int | None) -> list[Word]:
        """`None` stands for a write to the flush register."""
        words = [Word(0, kind=Kind.FLUSH)] if data is None else self._decoder.feed(data)
        return [given for word in words for given in self.guard.feed(word)]
