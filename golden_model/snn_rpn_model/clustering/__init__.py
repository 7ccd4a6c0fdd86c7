"""The clustering layer: each frame's proposals become boxes.

Adjacent proposals form a group. The paper's box is the union of a group's windows. A trimmed box goes further:
`pieces` cuts each group where its spikes show two objects, and `tracks` weighs each piece against earlier frames.
"""

import numpy as np

from snn_rpn_model.clustering.groups import Groups, find_groups
from snn_rpn_model.clustering.pieces import Cutter
from snn_rpn_model.clustering.tracks import Tracker
from snn_rpn_model.proposals import fields_of
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import BOX, Boxes, Proposals

EVEN_ODDS_WINDOWS = 2  # a union of this many windows scores 0.5


class Clustering:
    def __init__(self, config: Config, origin_us: int) -> None:
        self._config = config
        self._origin_us = origin_us
        self._cutter = Cutter(config)
        self._tracker = Tracker(config)

    def feed(self, proposals: Proposals) -> Boxes:
        """The boxes of whole frames. A frame with no proposal has none."""
        if not len(proposals):
            return np.empty(0, BOX)
        config = self._config
        groups = find_groups(fields_of(proposals), config.x.neurons, config.y.neurons, config.boxes == "windows")
        if config.boxes == "windows":
            boxes = _window_unions(proposals, groups, config)
        else:
            boxes = self._tracker.feed(self._cutter.cut(proposals, groups))
        boxes["t_us"] = self._origin_us + (boxes["frame"] - 1) * config.frame_us
        return boxes


def _window_unions(proposals: Proposals, groups: Groups, config: Config) -> Boxes:
    starts, windows = groups.bounds[:-1], np.diff(groups.bounds)
    boxes = np.empty(len(starts), BOX)
    boxes["frame"] = proposals["frame"][groups.members[starts]]
    for place, start, size, pixels in (("column", "x", "w", config.width), ("row", "y", "h", config.height)):
        corners = proposals[place][groups.members] * config.stride
        boxes[start] = np.minimum.reduceat(corners, starts)
        boxes[size] = np.minimum(np.maximum.reduceat(corners, starts) + config.window, pixels) - boxes[start]
    boxes["score"] = 100 * windows // (windows + EVEN_ODDS_WINDOWS) / 100
    return boxes[boxes["w"] * boxes["h"] >= config.min_area]
