"""The `.bin` files of N-MNIST and N-Caltech101, which have no header."""

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.readers.binary import decode_blocks, put, whole_words
from snn_rpn.recordings.readers.source import Request, Source
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.formats import EVENT, Events

RECORD = "5u1"  # x, y, then the polarity and 23 bits of time, big-endian
OVERFLOW_ROW, OVERFLOW_US = 240, 1 << 13
WRAP_US = 1 << 23
ENOUGH_EVENTS = 20


def fits(start: bytes) -> bool:
    """Whether time rises when the bytes are read in this way. With other bytes, it falls at about every other step."""
    records = whole_words(np.frombuffer(start, np.uint8), RECORD)
    if not len(records) or (len(records) < ENOUGH_EVENTS and records.nbytes != len(start)):
        return False
    steps = np.diff(_decode(records, np.zeros(1, np.int64))["t"])
    return bool((steps < 0).sum() <= (steps > 0).sum() / ENOUGH_EVENTS) and (steps.any() or len(records) == 1)


def read(request: Request) -> Source:
    overflow_us = np.zeros(1, np.int64)

    def decode(data: NDArray[np.uint8]) -> tuple[Events, int]:
        records = whole_words(data, RECORD)
        return _decode(records, overflow_us), records.nbytes

    return Source("N-MNIST", decode_blocks(request, b"", decode), wrap_us=WRAP_US)


@njit(cache=True, nogil=True)
def _decode(records: NDArray[np.uint8], overflow_us: NDArray[np.int64]) -> Events:
    events, count = np.empty(len(records), EVENT), 0
    for index in range(len(records)):
        rest = np.int64(records[index, 2]) << 16 | np.int64(records[index, 3]) << 8 | np.int64(records[index, 4])
        if records[index, 1] == OVERFLOW_ROW:
            overflow_us[0] += OVERFLOW_US
        else:
            put(events, count, overflow_us[0] + rest % WRAP_US, records[index, 0], records[index, 1], rest >> 23)
            count += 1
    return events[:count]
