"""A board's frames become boxes."""

import numpy as np

from snn_rpn.board.session import Frame
from snn_rpn_model.clustering import Clustering
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Boxes, proposal_dtype
from snn_rpn_model.spec.words import OutputDecoder


class FrameDecoder:
    """Takes every frame of a session, in order."""

    def __init__(self, config: Config, origin_us: int) -> None:
        self._decoder, self._clustering = OutputDecoder(config), Clustering(config, origin_us)
        self._nothing = np.empty(0, proposal_dtype(config))

    def boxes(self, frames: list[Frame]) -> Boxes:
        return self._clustering.feed(np.concatenate([self._nothing, *map(self._decoder.decode, frames)]))


def warm_up(config: Config) -> None:
    """Runs the clustering once."""
    proposal = np.ones(1, proposal_dtype(config))
    proposal["row"] = proposal["column"] = 0
    Clustering(config, 0).feed(proposal)
