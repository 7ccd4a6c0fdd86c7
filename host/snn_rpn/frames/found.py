"""Boxes that the model finds."""

from dataclasses import replace

from snn_rpn.backends import Backend, Model
from snn_rpn.frames.stream import Block, Stream
from snn_rpn.support.interrupts import safe_interrupts
from snn_rpn_model.records import join_records
from snn_rpn_model.spec.formats import BOX, Boxes


class FoundBoxes:
    def __init__(self, stream: Stream, backend: Backend | None = None) -> None:
        self._backend = backend or Model(stream.config, stream.origin_us)
        self._view = replace(stream.view, flip_x=False, flip_y=False, masks=())  # the stream has seen to those

    @safe_interrupts()
    def of(self, block: Block) -> Boxes:
        boxes = [self._backend.feed(self._view.apply(block.events)), self._backend.advance(block.end_us)]
        return self._view.restore(join_records(boxes, BOX))

    def finish(self) -> None:
        pass
