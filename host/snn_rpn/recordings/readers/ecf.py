"""ECF, with which Metavision compresses each chunk of an HDF5 file: the times, then the pixels in one of three ways.

Each part's decoder takes the place at which the part starts, and gives the next one, or one past `end` on failure.
"""

import struct

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.readers.binary import little_endian
from snn_rpn.recordings.readers.packets import DamageError
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.formats import EVENT, Events

FILTER = 0x8ECF
MAX_EVENTS = 0xFFFF
MAX_BYTES = 32 * MAX_EVENTS
START = struct.Struct("<Iq")  # the count with two flags below it, and the first time
ALL_PACKED, COLUMNS_PACKED = 2, 1
LONG_STEP = 15
SLACK = bytes(2)  # for the length that may follow a run's last byte


def decode(chunk: bytes) -> Events:
    flags, first_us = START.unpack_from(chunk)
    if flags >> 2 > MAX_EVENTS:
        raise DamageError
    events, data = np.empty(flags >> 2, EVENT), np.frombuffer(chunk + SLACK, np.uint8)
    if _decode(data, START.size, len(chunk), flags, first_us, events) != len(chunk):
        raise DamageError
    return events


@njit(cache=True, nogil=True)
def _decode(data: NDArray[np.uint8], at: int, end: int, flags: int, first_us: int, events: Events) -> int:
    at = _times(data, at, end, first_us, events)
    if flags & ALL_PACKED:
        return _packed(data, at, end, 4, events)
    at = _runs(data, at, end, 2, 5, events["y"])
    if flags & COLUMNS_PACKED:
        return _packed(data, at, end, 2, events)
    return _runs(data, _columns(data, at, end, events["x"]), end, 1, 7, events["p"])


@njit(cache=True)
def _times(data: NDArray[np.uint8], at: int, end: int, t: int, events: Events) -> int:
    """A byte holds a step, and how many events follow it; or else one hex digit of a long step, the lowest first."""
    done = shift = 0
    while done < len(events) and at < end and shift < 64:
        byte = little_endian(data, at, 1)
        step, length = byte >> 4, byte & 15
        at += 1
        if step == LONG_STEP:
            t += length << shift
            shift += 4
            continue
        if length == 15:
            length = little_endian(data, at, 2)
            at += 2
        t, shift = t + step, 0
        for index in range(done, min(done + length, len(events))):
            events[np.uint64(index)].t = t
        done += length
    return at if done == len(events) else end + 1


@njit(cache=True)
def _runs(data: NDArray[np.uint8], at: int, end: int, word_bytes: int, length_bits: int, values: NDArray) -> int:
    """A word holds a value above the length of its run. All ones mean that the length follows."""
    done, ones = 0, (1 << length_bits) - 1
    while done < len(values) and at + word_bytes <= end:
        word = little_endian(data, at, word_bytes)
        length = word & ones
        at += word_bytes
        if length == ones:
            length = little_endian(data, at, 2)
            at += 2
        for index in range(done, min(done + length, len(values))):
            values[np.uint64(index)] = word >> length_bits
        done += length
    return at if done == len(values) else end + 1


@njit(cache=True)
def _columns(data: NDArray[np.uint8], at: int, end: int, columns: NDArray) -> int:
    """A word holds a column above a mask of the next five. The last mask may overshoot."""
    done = 0
    while done < len(columns) and at + 2 <= end:
        word = little_endian(data, at, 2)
        at += 2
        for step in range(6):
            if done < len(columns):
                columns[np.uint64(done)] = (word >> 5) + step
                done += (word | 32) >> 5 - step & 1
    return at if done == len(columns) else end + 1


@njit(cache=True, inline="always")
def _packed(data: NDArray[np.uint8], at: int, end: int, word_bytes: int, events: Events) -> int:
    """Three words hold four values, each with the polarity, the column and, if the words are long, the row."""
    if at + -(-len(events) // 4) * 3 * word_bytes > end:
        return end + 1
    quarter = 2 * word_bytes
    for first in range(0, len(events), 4):
        a, b = little_endian(data, at, word_bytes), little_endian(data, at + word_bytes, word_bytes)
        c = little_endian(data, at + 2 * word_bytes, word_bytes)
        at += 3 * word_bytes
        values = (
            a >> quarter,
            a & (1 << quarter) - 1 | b >> 2 * quarter << quarter,
            b & (1 << 2 * quarter) - 1 | c >> 3 * quarter << 2 * quarter,
            c & (1 << 3 * quarter) - 1,
        )
        for index in range(min(4, len(events) - first)):
            event, value = events[np.uint64(first + index)], values[index]
            event.x, event.p = value >> 1 & 0x7FF, value & 1
            if word_bytes == 4:
                event.y = value >> 12 & 0x7FF
    return at
