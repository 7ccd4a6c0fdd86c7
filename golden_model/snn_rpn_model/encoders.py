"""Turns events into the words of each of the IP's input formats, a chunk at a time and in their own order."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.axi import (
    EVT2_PIXEL_FIELDS,
    EVT3_ADDRESS_BITS,
    EVT3_FIELDS,
    EVT3_VECTOR_PIXELS,
    Evt2Type,
    Evt3Type,
    InputPort,
)
from snn_rpn_model.spec.formats import Events, time_marker
from snn_rpn_model.spec.words import MAX_STEP_US, VECTOR_PIXELS, InputEncoder, Kind

LONG_SILENCE_US = 2**20  # beyond this, EVT 2.x's time-high words thin out, or an hour would take 56 million
_VECTOR = np.dtype([(name, np.int64) for name in ("t", "x", "y", "p", "mask")])
_LAST_ADDRESS = 2**EVT3_ADDRESS_BITS - 1  # in every format; it stands for all that lie further out
_CLOCK = np.dtype([("started", np.bool_), *((name, np.int64) for name in ("high", "due_us", "event_us"))])


class Encoder(ABC):
    @abstractmethod
    def encode(self, events: Events) -> NDArray[np.unsignedinteger]:
        """The words for these events, with the time words that lead up to them."""

    @abstractmethod
    def advance(self, t_us: int) -> NDArray[np.unsignedinteger]:
        """The time words of a silence until then."""


def make_encoder(port: InputPort, period_us: int | None = None, aligned: bool = True) -> Encoder:
    """A time-high word goes out every `period_us`, and before any event that needs another.

    The period is one step of the time high, unless given. EVT 2.1 vectors start at multiples of 32 if `aligned`, and
    else at their first event.
    """
    if port.format == "events":
        return _PlainEncoder()
    return _Evt3Encoder(port, period_us) if port.format == "evt3" else _Evt2Encoder(port, period_us, aligned)


class _PlainEncoder(Encoder):
    def __init__(self) -> None:
        self._words: InputEncoder | None = None

    def encode(self, events: Events, kind: Kind = Kind.EVENT) -> NDArray[np.uint64]:
        if not len(events):
            return np.empty(0, np.uint64)
        self._words = self._words or InputEncoder(int(events["t"][0]))
        return self._words.encode(events, kind)

    def advance(self, t_us: int) -> NDArray[np.uint64]:
        return self.encode(time_marker(t_us), Kind.TIME)


class _CameraEncoder(Encoder):
    def __init__(self, port: InputPort, period_us: int | None, thin_period_us: int | None) -> None:
        self._stamp, self._clock = port.words.stamp, np.zeros(1, _CLOCK)
        period_us = period_us or 2**self._stamp.low_bits
        self._periods = (period_us, thin_period_us or period_us)

    def _time_highs(self, times: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each time-high word, which of `times` it goes before, and its value."""
        places, highs = _time_highs(np.ascontiguousarray(times), self._clock, self._stamp.low_bits, *self._periods)
        return places, highs % 2**self._stamp.high_bits


class _Evt2Encoder(_CameraEncoder):
    def __init__(self, port: InputPort, period_us: int | None, aligned: bool) -> None:
        super().__init__(port, period_us, MAX_STEP_US)
        self._port, self._aligned = port, aligned

    def encode(self, events: Events) -> NDArray[np.unsignedinteger]:
        vectors = _gather(events, self._port.words.pixels, self._aligned)
        fields = {"y": vectors["y"], "x": vectors["x"], "time_low": vectors["t"], "type": vectors["p"]}
        words = self._words(_pack(EVT2_PIXEL_FIELDS, fields), vectors["mask"])
        places, highs = self._time_highs(vectors["t"])
        return np.insert(words, places, self._time_words(highs))

    def advance(self, t_us: int) -> NDArray[np.unsignedinteger]:
        return self._time_words(self._time_highs(np.array([t_us]))[1])

    def _time_words(self, highs: NDArray[np.int64]) -> NDArray[np.unsignedinteger]:
        return self._words(Evt2Type.TIME_HIGH << self._stamp.high_bits | highs, np.zeros_like(highs))

    def _words(self, heads: NDArray[np.int64], masks: NDArray[np.int64]) -> NDArray[np.unsignedinteger]:
        if self._port.words.pixels == 1:
            return heads.astype("<u4")
        halves = (heads, masks) if self._port.swap_halves else (masks, heads)
        return np.stack(halves, axis=1).astype("<u4").view("<u8").ravel()


class _Evt3Encoder(_CameraEncoder):
    """A lone event is an ADDR_X. Neighbours share a base and up to three masks, of 12, 12 and 8 pixels."""

    def __init__(self, port: InputPort, period_us: int | None) -> None:
        super().__init__(port, period_us, thin_period_us=None)  # its counter wraps too soon
        self._t = self._y = np.iinfo(np.int64).min  # as the decoder has them

    def encode(self, events: Events) -> NDArray[np.uint16]:
        vectors = _gather(events, VECTOR_PIXELS, False)
        t, y, mask = vectors["t"], vectors["y"], vectors["mask"]
        column, is_lone = vectors["p"] << EVT3_ADDRESS_BITS | vectors["x"], mask == 1
        times, rows = np.append(self._t, t), np.append(self._y, y)
        self._t, self._y = times[-1], rows[-1]
        slots = [  # type, value, and whether it is sent
            (Evt3Type.TIME_LOW, t, t != times[:-1]),
            (Evt3Type.ADDR_Y, y, y != rows[:-1]),
            (Evt3Type.ADDR_X, column, is_lone),
            (Evt3Type.VECT_BASE_X, column, ~is_lone),
        ]
        for kind in (Evt3Type.VECT_12, Evt3Type.VECT_12, Evt3Type.VECT_8):
            slots.append((kind, mask, ~is_lone & (mask != 0)))
            mask = mask >> EVT3_VECTOR_PIXELS[kind]
        words = np.stack([self._words(kind, values) for kind, values, _ in slots], axis=1)
        sent = np.stack([is_sent for *_, is_sent in slots], axis=1)
        starts = np.append(0, sent.sum(axis=1).cumsum())
        places, highs = self._time_highs(t)
        return np.insert(words[sent], starts[places], self._words(Evt3Type.TIME_HIGH, highs))

    def advance(self, t_us: int) -> NDArray[np.uint16]:
        self._t = np.iinfo(np.int64).min
        return self._words(Evt3Type.TIME_HIGH, self._time_highs(np.array([t_us]))[1])

    @staticmethod
    def _words(kind: Evt3Type, values: NDArray[np.int64]) -> NDArray[np.uint16]:
        return _pack(EVT3_FIELDS, {"value": values, "type": np.int64(kind)}).astype("<u2")


def _pack(widths: dict[str, int], fields: dict) -> NDArray[np.int64]:
    """Each field wraps to its width."""
    words = np.zeros(1, np.int64)
    for name, bits in reversed(widths.items()):
        words = words << bits | fields[name] & 2**bits - 1
    return words


@njit(cache=True, nogil=True)
def _gather(events: Events, pixels: int, aligned: bool) -> NDArray:
    """Merges each run of events of one time, row and polarity that goes from left to right within `pixels`."""
    vectors, count, last_x = np.empty(len(events), _VECTOR), 0, np.int64(0)
    for event in events:
        x, y, p = min(np.int64(event.x), _LAST_ADDRESS), min(np.int64(event.y), _LAST_ADDRESS), np.int64(event.p != 0)
        vector = vectors[max(count - 1, 0)]
        if not (count and vector.t == event.t and vector.y == y and vector.p == p and last_x < x < vector.x + pixels):
            vector = vectors[count]
            vector.t, vector.x, vector.y, vector.p, vector.mask = event.t, x - x % pixels * aligned, y, p, 0
            count += 1
        vector.mask |= 1 << x - vector.x
        last_x = x
    return vectors[:count]


@njit(cache=True, nogil=True)
def _time_highs(
    times: NDArray[np.int64], clocks: NDArray, low_bits: int, period_us: int, thin_period_us: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    clock, places, highs = clocks[0], [], []
    for place, t in enumerate(times):
        if not clock.started:
            clock.started, clock.high, clock.due_us = True, (t >> low_bits) - 1, t - t % period_us + period_us
            clock.event_us = t
        while clock.due_us <= t:
            clock.high = clock.due_us >> low_bits
            places.append(place)
            highs.append(clock.high)
            step_us = period_us
            if clock.due_us - clock.event_us > LONG_SILENCE_US:
                # The last two words of a silence come at the usual pace, so that one bears out the other.
                step_us = max(min(thin_period_us, t - period_us - clock.due_us) // period_us, 1) * period_us
            clock.due_us += step_us
        if t >> low_bits != clock.high:
            clock.high = t >> low_bits
            places.append(place)
            highs.append(clock.high)
        clock.event_us = t
    return np.array(places, np.int64), np.array(highs, np.int64)
