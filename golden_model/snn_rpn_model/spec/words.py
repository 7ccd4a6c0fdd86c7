"""The words on the core's two streams, and their translation to and from arrays."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Events, Proposals, proposal_dtype

INPUT_FIELDS = {"t": 32, "x": 16, "y": 14, "kind": 2}  # from bit 0 up
INPUT_WORD = np.dtype([("t", "<u4"), ("x", "<u2"), ("y_and_kind", "<u2")])
VECTOR_PIXELS = 32  # of one row, in a word with a mask: bit n is an event at x + n
MAX_STEP_US = 2**30  # stamps wrap, so the core takes a step of 2**31 µs for one into the past
POSITION_BITS = 10  # of a record's column and row
OUTPUT_BITS = 32


class Kind(IntEnum):
    EVENT = 0
    TIME = 1  # no event, only the news that time has passed
    FLUSH = 2  # closes the open frame; its stamp is ignored


FLUSH_WORD = Kind.FLUSH << (64 - INPUT_FIELDS["kind"])


def record_words(config: Config) -> int:
    """A record holds column, row and the counts, packed from bit 0 up."""
    return -(-(2 * POSITION_BITS + 2 * config.bins * config.count_bits) // OUTPUT_BITS)


def unwrap(reading: int, last_total: int, bits: int = OUTPUT_BITS) -> int:
    """The total of a count that wraps, and that has risen by less than a full turn since `last_total`."""
    return last_total + (reading - last_total) % 2**bits


class InputEncoder:
    """Turns events on an unbounded clock into 64-bit input words."""

    def __init__(self, origin_us: int) -> None:
        self.now_us = origin_us

    def encode(self, events: Events, kind: Kind = Kind.EVENT) -> NDArray[np.uint64]:
        times = np.maximum.accumulate(np.concatenate([[self.now_us], events["t"]]))
        self.now_us = int(times[-1])
        words = pack_words(times[1:], events["x"], events["y"], kind)
        for gap in np.flatnonzero(np.diff(times) > MAX_STEP_US)[::-1]:
            waypoints_us = np.arange(times[gap] + MAX_STEP_US, times[gap + 1], MAX_STEP_US)
            words = np.insert(words, gap, pack_words(waypoints_us, 0, 0, Kind.TIME))
        return words


def pack_words(t: NDArray[np.int64], x: NDArray | int, y: NDArray | int, kind: NDArray | Kind) -> NDArray[np.uint64]:
    """Stamps wrap, and are otherwise left as they are."""
    words = np.empty(len(t), INPUT_WORD)
    words["t"], words["x"] = t, x
    # A row too large for its field must stay outside the sensor.
    words["y_and_kind"] = np.minimum(y, 2 ** INPUT_FIELDS["y"] - 1) | np.asarray(kind, np.uint16) << INPUT_FIELDS["y"]
    return words.view(np.uint64)


def encode_proposals(config: Config, proposals: Proposals) -> NDArray[np.uint32]:
    """A row of words for each, as the core sends them."""
    places = np.stack([proposals["column"], proposals["row"]], axis=1)
    bits = np.hstack([_bits(places, POSITION_BITS), _bits(proposals["counts"], config.count_bits)])
    bits = np.pad(bits, [(0, 0), (0, record_words(config) * OUTPUT_BITS - bits.shape[1])])
    return np.packbits(bits, axis=1, bitorder="little").view("<u4")


def _bits(fields: NDArray, width: int) -> NDArray[np.uint8]:
    records, count = fields.shape
    return (fields[:, :, None] >> np.arange(width) & 1).astype(np.uint8).reshape(records, count * width)


class OutputDecoder:
    """Turns the core's frames into proposals. A frame is its records, then its number, which wraps."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.frame = 0  # the last one seen

    def decode(self, frame_words: NDArray[np.uint32]) -> Proposals:
        config = self._config
        self.frame = unwrap(int(frame_words[-1]), self.frame)
        records = np.ascontiguousarray(frame_words[:-1], "<u4").reshape(-1, record_words(config))
        bits = np.unpackbits(records.view(np.uint8), axis=1, bitorder="little")
        proposals = np.empty(len(records), proposal_dtype(config))
        proposals["frame"] = self.frame
        proposals["column"], proposals["row"] = _fields(bits, 2, POSITION_BITS).T
        proposals["counts"] = _fields(bits[:, 2 * POSITION_BITS :], 2 * config.bins, config.count_bits)
        return proposals


def _fields(bits: NDArray[np.uint8], count: int, width: int) -> NDArray[np.int64]:
    return bits[:, : count * width].reshape(len(bits), count, width) @ (1 << np.arange(width))
