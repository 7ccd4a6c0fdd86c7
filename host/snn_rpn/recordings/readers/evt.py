"""Prophesee's encodings: EVT 2.0, 2.1 and 3.0."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.readers.binary import put, whole_words
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.formats import EVENT, Events

TIME_HIGH = 8  # the type of a word that holds the upper bits of the time, in all three
UNKNOWN = -1
EVT3_HIGH_RANGE = 1 << 12
EVT3_WRAP_STEPS = 24  # 0.1 s of time-high words; the sanitiser judges a longer step across the wrap
_STATE = np.dtype([(name, np.int64) for name in ("high", "low", "wraps", "y", "next_x", "polarity", "unplaced")])


class EvtDecoder:
    """Keeps the time and the row from one block to the next. In EVT 2.1's legacy order, a word's mask comes last.

    With `from_zero`, time counts from the first time-high word, as in Metavision's tools.
    """

    def __init__(self, version: str, is_legacy: bool = False, from_zero: bool = False) -> None:
        self._kernel, self._word, time_bits = ENCODINGS[version]
        self._is_legacy = is_legacy
        self._origin_us = None if from_zero else 0
        self._state = np.zeros(1, _STATE)
        self._state["high"] = self._state["y"] = self._state["next_x"] = UNKNOWN
        self.wrap_us = 1 << time_bits

    def __call__(self, data: NDArray[np.uint8]) -> tuple[Events, int]:
        words = whole_words(data, self._word)
        words = words[:, ::-1] if self._is_legacy else words
        events = self._kernel(words, self._state)
        if self._origin_us is None:
            self._origin_us = _origin_us(words[:, 1] if words.ndim > 1 else words)
        if self._origin_us:
            events["t"] -= self._origin_us
        return events, words.nbytes

    def report(self, warn: Callable[[str], None]) -> None:
        if unplaced := self._state["unplaced"][0]:
            warn(f"events dropped for coming before the first word that gives their time or place: {unplaced:,}")


def _origin_us(words: NDArray) -> int | None:
    """Metavision's: the first time high, or in the short words of EVT 3.0, one step before it."""
    bits = 8 * words.itemsize - 4
    for word in words[words >> bits == TIME_HIGH][:1]:
        high = int(word) & (1 << bits) - 1
        return max(high - 1, 0) << 12 if words.itemsize == 2 else high << 6
    return None


def time_words_by_order(data: bytes) -> tuple[int, int]:
    """How many words of EVT 2.1 are time-high words in the little order, and how many in the legacy one."""
    first, last = whole_words(np.frombuffer(data, np.uint8), "2<u4").T
    return int(((last >> 28 == TIME_HIGH) & (first == 0)).sum()), int(((first >> 28 == TIME_HIGH) & (last == 0)).sum())


@njit(cache=True, nogil=True)
def _decode_evt2(words: NDArray[np.uint32], states: NDArray) -> Events:
    state = states[0]
    events, count, high = np.empty(len(words), EVENT), 0, state.high
    for unsigned in words:
        word = np.int64(unsigned)
        kind = word >> 28
        if kind == TIME_HIGH:
            high = word & 0x0FFF_FFFF
        elif kind <= 1 and high == UNKNOWN:
            state.unplaced += 1
        elif kind <= 1:
            put(events, count, high << 6 | word >> 22 & 0x3F, word >> 11 & 0x7FF, word & 0x7FF, kind)
            count += 1
    state.high = high
    return events[:count]


@njit(cache=True, nogil=True)
def _decode_evt21(halves: NDArray[np.uint32], states: NDArray) -> Events:
    """A row of `halves` is a word: a mask of 32 pixels, then the rest, laid out as in EVT 2.0."""
    state, room = states[0], 0
    for index in range(len(halves)):
        room += _bits_set(np.int64(halves[index, 0])) * (halves[index, 1] >> 28 <= 1)
    events, count, high = np.empty(room, EVENT), 0, state.high
    for index in range(len(halves)):
        mask, word = np.int64(halves[index, 0]), np.int64(halves[index, 1])
        kind = word >> 28
        if kind == TIME_HIGH:
            high = word & 0x0FFF_FFFF
        elif kind <= 1 and high == UNKNOWN:
            state.unplaced += _bits_set(mask)
        elif kind <= 1:
            t, base, y = high << 6 | word >> 22 & 0x3F, word >> 11 & 0x7FF, word & 0x7FF
            while mask:
                lowest = mask & -mask
                put(events, count, t, base + _bits_set(lowest - 1), y, kind)
                count += 1
                mask ^= lowest
    state.high = high
    return events[:count]


@njit(cache=True, inline="always")
def _bits_set(mask: np.int64) -> np.int64:
    """Of 32 bits, summed in pairs, fours and eights."""
    pairs = mask - (mask >> 1 & 0x5555_5555)
    fours = (pairs & 0x3333_3333) + (pairs >> 2 & 0x3333_3333)
    return (fours + (fours >> 4) & 0x0F0F_0F0F) * 0x0101_0101 >> 24 & 0xFF


@njit(cache=True, nogil=True)
def _decode_evt3(words: NDArray[np.uint16], states: NDArray) -> Events:
    state = states[0]
    room = len(words)
    for word in words:
        room += 11 * (word >> 13 == 2)  # a vector holds up to 12 events
    events, count = np.empty(room, EVENT), 0
    high, low, wraps, y, base, polarity = state.high, state.low, state.wraps, state.y, state.next_x, state.polarity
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
        elif kind == TIME_HIGH and value != high:
            # Counted here, since time words go on through a gap that holds no events.
            if high != UNKNOWN and abs(value - high) >= EVT3_HIGH_RANGE - EVT3_WRAP_STEPS:
                wraps += 1 if value < high else -1
            high, low = value, 0
            t = wraps << 24 | high << 12
    state.high, state.low, state.wraps, state.y, state.next_x, state.polarity = high, low, wraps, y, base, polarity
    return events[:count]


# The kernel, the type of a word, and the bits of the time.
ENCODINGS: dict[str, tuple[Callable[..., Events], str, int]] = {
    "2.0": (_decode_evt2, "<u4", 34),
    "2.1": (_decode_evt21, "2<u4", 34),
    "3.0": (_decode_evt3, "<u2", 24),
}
