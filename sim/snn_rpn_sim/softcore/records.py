"""Proposals as the core would send them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Proposals
from snn_rpn_model.spec.words import OUTPUT_BITS, POSITION_BITS, record_words


def frame_words(config: Config, proposals: Proposals) -> Iterator[NDArray[np.uint32]]:
    """The records and the number of each frame that has a proposal."""
    places = np.stack([proposals["column"], proposals["row"]], axis=1)
    bits = np.hstack([_bits(places, POSITION_BITS), _bits(proposals["counts"], config.count_bits)])
    bits = np.pad(bits, [(0, 0), (0, record_words(config) * OUTPUT_BITS - bits.shape[1])])
    records = np.packbits(bits, axis=1, bitorder="little").view("<u4")
    frames, starts = np.unique(proposals["frame"], return_index=True)
    for frame, words in zip(frames, np.split(records, starts[1:]), strict=True):
        yield np.append(words, frame % 2**OUTPUT_BITS).astype(np.uint32)


def _bits(fields: NDArray, width: int) -> NDArray[np.uint8]:
    return (fields[:, :, None] >> np.arange(width) & 1).astype(np.uint8).reshape(len(fields), -1)
