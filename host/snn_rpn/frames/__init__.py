"""A stream of events as frames, each with its boxes, all in the pixels of the whole sensor."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from snn_rpn.frames.found import FoundBoxes
from snn_rpn.frames.given import GivenBoxes, checked_boxes, origin_us_of
from snn_rpn.frames.stream import Block, Source, Stream
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Boxes, Events

__all__ = ["Frame", "Frames", "Source"]


class Frame(NamedTuple):
    number: int
    events: Events
    boxes: Boxes


class Frames:
    """Takes one pass over the source. The boxes are those of `detect`, unless others are given."""

    def __init__(self, source: Source, config: Config, boxes: Boxes | None, origin_us: int | None) -> None:
        if boxes is not None:
            boxes = checked_boxes(boxes)
            origin_us = origin_us_of(boxes, config.frame_us, origin_us)
        self.stream = Stream(source, config, origin_us)
        self._boxes = FoundBoxes(self.stream) if boxes is None else GivenBoxes(boxes, self.stream)

    def with_boxes(self) -> Iterator[Frame]:
        """Only the frames that have a box. The others cost no more than their events."""
        for block, boxes in self._blocks():
            yield from _cut(block, boxes, np.unique(boxes["frame"]))

    def with_anything(self) -> Iterator[Frame]:
        """The frames that have an event or a box."""
        for block, boxes in self._blocks():
            yield from _cut(block, boxes, np.union1d(block.numbers(), boxes["frame"]))

    def _blocks(self) -> Iterator[tuple[Block, Boxes]]:
        for block in self.stream.blocks():
            yield block, self._boxes.of(block)
        self._boxes.finish()


def _cut(block: Block, boxes: Boxes, numbers: np.ndarray) -> Iterator[Frame]:
    starts, stops = np.searchsorted(boxes["frame"], [numbers, numbers + 1]).tolist()
    for number, events, start, stop in zip(numbers.tolist(), block.frames(numbers), starts, stops, strict=True):
        yield Frame(number, events, boxes[start:stop])
