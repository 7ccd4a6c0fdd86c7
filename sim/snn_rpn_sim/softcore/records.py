"""Proposals as the core would send them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Proposals
from snn_rpn_model.spec.words import OUTPUT_BITS, encode_proposals


def frame_words(config: Config, proposals: Proposals) -> Iterator[NDArray[np.uint32]]:
    """The records and the number of each frame that has a proposal."""
    records = encode_proposals(config, proposals)
    frames, starts = np.unique(proposals["frame"], return_index=True)
    for frame, words in zip(frames, np.split(records, starts[1:]), strict=True):
        yield np.append(words, frame % 2**OUTPUT_BITS).astype(np.uint32)
