"""Boxes that the model finds."""

from snn_rpn.backends import Model
from snn_rpn.frames.stream import Block, Stream
from snn_rpn.support.alerts import Alerts
from snn_rpn.support.interrupts import safe_interrupts
from snn_rpn_model.records import join_records
from snn_rpn_model.spec.formats import BOX, Boxes


class FoundBoxes:
    def __init__(self, stream: Stream) -> None:
        self._model, self._view = Model(stream.config, stream.origin_us), stream.network_view
        self._alerts, self._count = Alerts(stream.config, stream.name), 0

    @safe_interrupts()
    def of(self, block: Block) -> Boxes:
        boxes = join_records([self._model.feed(self._view.apply(block.events)), self._model.advance(block.end_us)], BOX)
        self._count += len(boxes)
        return self._view.restore(boxes)

    def finish(self) -> None:
        self._alerts.check(self._model.stats | {"boxes": self._count}, at_end=True)
