"""A labelled recording in memory, with the network to try on it."""

from dataclasses import dataclass, replace

import numpy as np

from snn_rpn.backends import BACKENDS, BackendFactory
from snn_rpn.evaluation import Score, score
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Boxes, Events, Labels

PAPER_OVERLAP = 0.3  # of its Figures 2 and 5


@dataclass(frozen=True)
class Subject:
    name: str
    events: Events
    labels: Labels
    config: Config
    origin_us: int = 0
    ignore_above: float = 0

    def boxes(self, config: Config, method: BackendFactory = BACKENDS["model"]) -> Boxes:
        backend = method(config, self.origin_us)
        return np.concatenate([backend.feed(self.events), backend.flush()])

    def score(self, boxes: Boxes, overlap: float = PAPER_OVERLAP, metric: str = "iou") -> Score:
        return score(boxes, self.labels, overlap, metric, self.ignore_above)

    def frames(self, first: int, last: int) -> "Subject":
        start_us, stop_us = (self.origin_us + frame * self.config.frame_us for frame in (first - 1, last))
        events = self.events[(start_us <= self.events["t"]) & (self.events["t"] < stop_us)]
        labels = self.labels[(first <= self.labels["frame"]) & (self.labels["frame"] <= last)]
        return replace(self, events=events, labels=labels)

    def excerpt(self, most_events: int) -> "Subject":
        """All of it if it is short enough, else whole frames from the first label on."""
        if len(self.events) <= most_events:
            return self
        first = int(self.labels["frame"].min())
        start = int(np.searchsorted(self.events["t"], self.origin_us + (first - 1) * self.config.frame_us))
        last_us = int(self.events["t"][min(start + most_events, len(self.events) - 1)])
        return self.frames(first, (last_us - self.origin_us) // self.config.frame_us + 1)
