"""What the baselines share: the network's own rules for time, frames and stray events."""

from abc import ABC, abstractmethod

import numpy as np

from snn_rpn_model.pipeline import blocks_of
from snn_rpn_model.spec.clustering import NO_ID
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import BOX, Boxes, Events, time_marker
from snn_rpn_model.spikes import Spikes
from snn_rpn_model.timebase import Timebase

Rectangles = list[tuple[int, int, int, int, int]]  # frame, x, y, w, h


class Framed(ABC):
    def __init__(self, config: Config, origin_us: int) -> None:
        self._config = config
        self._origin_us = origin_us
        self._timebase = Timebase(config, origin_us)
        self.stats = {"events": 0, "dropped": 0}

    @abstractmethod
    def _find(self, events: Spikes) -> Rectangles:
        """The boxes of the frames that these runs close."""

    def feed(self, events: Events) -> Boxes:
        found = []
        for block in blocks_of(events):
            inside = self._timebase.feed(block)
            self.stats["events"] += len(block)
            self.stats["dropped"] += len(block) - len(inside.places)
            found += self._find(inside)
        return self._boxes(found)

    def advance(self, t_us: int) -> Boxes:
        return self._boxes(self._find(self._timebase.feed(time_marker(t_us))))

    def flush(self) -> Boxes:
        return self._boxes(self._find(self._timebase.flush()))

    def close(self) -> None:  # noqa: B027
        """Nothing needs releasing."""

    def _boxes(self, found: Rectangles) -> Boxes:
        """Neither method ranks its boxes, so each has a score of 1. They have no ids or velocities."""
        frame_us = self._config.frame_us
        boxes = np.zeros(len(found), BOX)
        boxes["frame"], boxes["x"], boxes["y"], boxes["w"], boxes["h"] = np.reshape(found, (-1, 5)).T
        boxes["t_us"], boxes["score"] = self._origin_us + (boxes["frame"] - 1) * frame_us, 1
        boxes["id"] = NO_ID
        return boxes
