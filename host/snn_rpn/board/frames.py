"""A board's frames become boxes."""

import numpy as np

from snn_rpn.board.session import Frame
from snn_rpn.support.interrupts import safe_interrupts
from snn_rpn_model.clustering import Clustering
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import BOX, Boxes, proposal_dtype
from snn_rpn_model.spec.softcore import BoxDecoder
from snn_rpn_model.spec.words import OutputDecoder


class FrameDecoder:
    """Takes every frame of a session, in order. They hold proposals, unless the board `sends_boxes`."""

    def __init__(self, config: Config, origin_us: int, sends_boxes: bool) -> None:
        self._boxes = BoxDecoder(config, origin_us) if sends_boxes else None
        self._decoder, self._clustering = OutputDecoder(config), Clustering(config, origin_us)
        self._nothing = np.empty(0, proposal_dtype(config))

    @property
    def stats(self) -> dict[str, int]:
        """The clustering's counts, unless the board does the clustering and the counting."""
        return {} if self._boxes else self._clustering.stats

    @safe_interrupts()
    def boxes(self, frames: list[Frame]) -> Boxes:
        if self._boxes:
            return np.concatenate([np.empty(0, BOX), *map(self._boxes.decode, frames)])
        return self._clustering.feed(np.concatenate([self._nothing, *map(self._decoder.decode, frames)]))


@safe_interrupts()
def warm_up(config: Config) -> None:
    """Runs the clustering once."""
    proposal = np.ones(1, proposal_dtype(config))
    proposal["row"] = proposal["column"] = 0
    Clustering(config, 0).feed(proposal)
