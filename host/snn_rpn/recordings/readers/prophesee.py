"""Prophesee's RAW (EVT 2.0 and 3.0) and DAT."""

import re
from collections.abc import Callable, Iterator

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn.recordings.readers.binary import decode_blocks, put, read_header, take, whole_words
from snn_rpn.recordings.readers.source import Request, Source
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, Events

DAT_PIXEL_TYPES = (0x00, 0x0C)
DAT_EVENT_BYTES = 8
UNKNOWN = -1
EVT3_HIGH_RANGE = 1 << 12
EVT3_WRAP_STEPS = 24  # 0.1 s of time-high words; the sanitiser judges a longer step across the wrap
_STATE = np.dtype([(name, np.int64) for name in ("high", "low", "wraps", "y", "base", "polarity", "unplaced")])


def read_raw(request: Request) -> Source:
    header, start = read_header(request, b"%")
    named = re.search(r"(?im)^%\s*(?:evt\s+|format\s+EVT)(\d)\.?(\d?)", header)
    if not named:
        raise UserError("the header names no encoding: a RAW file has a line such as '% evt 3.0'")
    version = f"{named[1]}.{named[2] or 0}"
    if version not in _ENCODINGS:
        raise UserError(f"EVT {version} is not supported; record in EVT {' or '.join(_ENCODINGS)}")
    kernel, word, time_bits = _ENCODINGS[version]
    chunks = _raw_chunks(request, start, kernel, word)
    return Source(f"Prophesee EVT {version}", chunks, _size(header), wrap_us=1 << time_bits)


def read_dat(request: Request) -> Source:
    header, start = read_header(request, b"%")
    (kind, size), start = take(request, start, 2)
    if kind not in DAT_PIXEL_TYPES or size != DAT_EVENT_BYTES:
        raise UserError(f"this DAT file holds records of type {kind} and {size} bytes, which are not pixel events")

    def decode(data: NDArray[np.uint8]) -> tuple[Events, int]:
        words = whole_words(data, "<u8")
        return _decode_dat(words), words.nbytes

    return Source("Prophesee DAT", decode_blocks(request, start, decode), _size(header))


def _size(header: str) -> tuple[int, int] | None:
    if geometry := re.search(r"(?im)^%\s*geometry\s+(-?\d{1,30})x(-?\d{1,30})", header):
        return int(geometry[1]), int(geometry[2])
    width, height = (re.search(rf"(?im)(?:^%\s*|;){side}[ =]+(-?\d{{1,30}})", header) for side in ("width", "height"))
    return (int(width[1]), int(height[1])) if width and height else None


def _raw_chunks(request: Request, start: bytes, kernel: Callable[..., Events], word: str) -> Iterator[Events]:
    state = np.zeros(1, _STATE)
    state["high"] = state["y"] = state["base"] = UNKNOWN

    def decode(data: NDArray[np.uint8]) -> tuple[Events, int]:
        words = whole_words(data, word)
        return kernel(words, state), words.nbytes

    yield from decode_blocks(request, start, decode)
    if unplaced := state["unplaced"][0]:
        request.warn(f"events dropped for coming before the first word that gives their time or place: {unplaced:,}")


@njit(cache=True, nogil=True)
def _decode_dat(words: NDArray[np.uint64]) -> Events:
    events = np.empty(len(words), EVENT)
    for index in range(len(words)):
        word = np.int64(words[index])
        put(events, index, word & 0xFFFF_FFFF, word >> 32 & 0x3FFF, word >> 46 & 0x3FFF, word >> 60 & 1)
    return events


@njit(cache=True, nogil=True)
def _decode_evt2(words: NDArray[np.uint32], states: NDArray) -> Events:
    state = states[0]
    events, count, high = np.empty(len(words), EVENT), 0, state.high
    for unsigned in words:
        word = np.int64(unsigned)
        kind = word >> 28
        if kind == 8:
            high = word & 0x0FFF_FFFF
        elif kind <= 1 and high == UNKNOWN:
            state.unplaced += 1
        elif kind <= 1:
            put(events, count, high << 6 | word >> 22 & 0x3F, word >> 11 & 0x7FF, word & 0x7FF, kind)
            count += 1
    state.high = high
    return events[:count]


@njit(cache=True, nogil=True)
def _decode_evt3(words: NDArray[np.uint16], states: NDArray) -> Events:
    state = states[0]
    room = len(words)
    for word in words:
        room += 11 * (word >> 13 == 2)  # a vector holds up to 12 events
    events, count = np.empty(room, EVENT), 0
    high, low, wraps, y, base, polarity = state.high, state.low, state.wraps, state.y, state.base, state.polarity
    t = wraps << 24 | high << 12 | low
    for word in words:
        kind, value = np.int64(word) >> 12, np.int64(word) & 0xFFF
        if kind == 2:
            put(events, count, t, value & 0x7FF, y, value >> 11)
            is_placed = min(high, y) != UNKNOWN
            count += is_placed
            if not is_placed:
                state.unplaced += 1
        elif kind == 0:
            y = value & 0x7FF
        elif kind == 3:
            base, polarity = value & 0x7FF, value >> 11
        elif kind == 4 or kind == 5:
            pixels, before = 12 if kind == 4 else 8, count
            for bit in range(pixels):
                put(events, count, t, min(base + bit, 0xFFFF), y, polarity)
                count += int(value >> bit & 1)
            if min(high, y, base) == UNKNOWN:
                state.unplaced += count - before
                count = before
            else:
                base += pixels
        elif kind == 6:
            low = value
            t = wraps << 24 | high << 12 | low
        elif kind == 8 and value != high:
            # Counted here, since time words go on through a gap that holds no events.
            if high != UNKNOWN and abs(value - high) >= EVT3_HIGH_RANGE - EVT3_WRAP_STEPS:
                wraps += 1 if value < high else -1
            high, low = value, 0
            t = wraps << 24 | high << 12
    state.high, state.low, state.wraps, state.y, state.base, state.polarity = high, low, wraps, y, base, polarity
    return events[:count]


_ENCODINGS: dict[str, tuple[Callable[..., Events], str, int]] = {
    "2.0": (_decode_evt2, "<u4", 34),
    "3.0": (_decode_evt3, "<u2", 24),
}
