"""The two families of message that hold events: arrays of them, and packets in a camera's own encoding."""

import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.readers.binary import BLOCK_BYTES, little_endian, put
from snn_rpn.recordings.readers.evt import EvtDecoder
from snn_rpn.recordings.readers.packets import MAGICS, DamageError, unpack
from snn_rpn.support.units import WRAP_US
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, OUTSIDE, Events

ARRAY_TYPES = {f"{package}_msgs/EventArray" for package in ("dvs", "prophesee_event", "dv_ros", "dv_ros2")}
PACKET_TYPES = {"event_camera_msgs/EventPacket", "event_array_msgs/EventArray"}
EVENT_TYPES = ARRAY_TYPES | PACKET_TYPES
ARRAY, TRIGGERS = "EventArray", "trigger"
CDR_START, CDR_ALIGNMENT = b"\0\1", 4  # little-endian; a message may be padded to that many bytes
ROS1_EVENT_BYTES, CDR_EVENT_BYTES = 13, 16
ZEROS = bytes(32)  # as a crash leaves them; only in EVT 3.0 could they be padding
MAX_TIME_BASE_NS = 1 << 62
MAX_COLUMN_BYTES = 1 << 24  # of a message in `libcaer_cmp`, where two bytes may hold eight events


class Payload(NamedTuple):
    encoding: str
    size: tuple[int, int] | None
    time_base_ns: int
    data: NDArray[np.uint8]
    is_cdr: bool


def plain_type(name: str) -> str:
    return name.replace("/msg/", "/")


def parse(message: bytes, type_name: str, is_cdr: bool) -> Payload:
    if is_cdr and message.startswith(MAGICS["zstd"]):  # as `ros2 bag record --compression-mode message` stores it
        message = unpack(message, "zstd")
    fields = _Fields(message, is_cdr)
    fields.numbers("II" if is_cdr else "III")
    fields.text()
    height, width = fields.numbers("II")
    if plain_type(type_name) in ARRAY_TYPES:
        (count,) = fields.numbers("I")
        encoding, time_base_ns, is_big_endian = ARRAY, 0, 0
        length = count and (count - 1) * (CDR_EVENT_BYTES if is_cdr else ROS1_EVENT_BYTES) + ROS1_EVENT_BYTES
    else:
        _, time_base_ns = fields.numbers("QQ")
        encoding, (is_big_endian,), (length,) = fields.text(), fields.numbers("B"), fields.numbers("I")
    if is_big_endian or time_base_ns >= MAX_TIME_BASE_NS:
        raise DamageError
    return Payload(encoding, (width, height) if width and height else None, time_base_ns, fields.rest(length), is_cdr)


class _Fields:
    """CDR starts with four bytes of its own, and aligns each number after them. ROS 1 does neither."""

    def __init__(self, message: bytes, is_cdr: bool) -> None:
        if is_cdr and not message.startswith(CDR_START):
            raise DamageError
        self._message, self._is_cdr, self._at = message, is_cdr, 4 * is_cdr

    def numbers(self, codes: str) -> tuple[int, ...]:
        """All of one size."""
        size = struct.calcsize("<" + codes[0])
        start = self._at + self._is_cdr * ((4 - self._at) % size)
        self._at = start + size * len(codes)
        return struct.unpack_from("<" + codes, self._message, start)

    def text(self) -> str:
        (length,) = self.numbers("I")
        self._at += length
        return self._message[self._at - length : self._at].rstrip(b"\0").decode(errors="replace")

    def rest(self, length: int) -> NDArray[np.uint8]:
        if not 0 <= len(self._message) - self._at - length <= CDR_ALIGNMENT * self._is_cdr:
            raise DamageError
        return np.frombuffer(self._message, np.uint8, length, self._at)


class PayloadDecoder:
    """For one topic, since EVT 3.0 carries its time and row from one message to the next."""

    def __init__(self, encoding: str) -> None:
        if encoding not in (ARRAY, "evt3", *_KERNELS):
            raise UserError(f"the encoding {encoding[:40]!r} is not supported; evt3, {', '.join(_KERNELS)} are")
        self.encoding, self._evt3 = encoding, EvtDecoder("3.0")
        self.wrap_us = self._evt3.wrap_us if encoding == "evt3" else WRAP_US

    def decode(self, payload: Payload) -> Iterator[Events]:
        data = payload.data
        ends_in_zeros = self.encoding != "evt3" and data[-len(ZEROS) :].tobytes() == ZEROS
        if payload.encoding != self.encoding or ends_in_zeros:
            raise DamageError
        if self.encoding == ARRAY:
            yield _decode_array(data, CDR_EVENT_BYTES if payload.is_cdr else ROS1_EVENT_BYTES)
        elif self.encoding == "evt3":
            for start in range(0, len(data), BLOCK_BYTES):
                yield self._evt3(data[start : start + BLOCK_BYTES])[0]
        else:
            kernel, word = _KERNELS[self.encoding]
            if len(data) % word.itemsize or (kernel is _decode_columns and len(data) > MAX_COLUMN_BYTES):
                raise DamageError
            yield kernel(data.view(word).copy(), payload.time_base_ns)  # a copy is aligned

    def report(self, warn: Callable[[str], None]) -> None:
        self._evt3.report(warn)


@njit(cache=True, nogil=True)
def _decode_array(data: NDArray[np.uint8], stride: int) -> Events:
    """x, y, seconds, ns and polarity. In CDR, each x and y but the first move up into the padding before them."""
    events = np.empty((len(data) + stride - ROS1_EVENT_BYTES) // stride, EVENT)
    for index in range(len(events)):
        at = index * stride
        pixel = little_endian(data, at - 2 if index and stride == CDR_EVENT_BYTES else at, 4)
        t = little_endian(data, at + 4, 4) * 1_000_000 + little_endian(data, at + 8, 4) // 1000
        put(events, index, t, pixel & 0xFFFF, pixel >> 16, little_endian(data, at + 12, 1) != 0)
    return events


@njit(cache=True, nogil=True)
def _decode_mono(words: NDArray[np.int64], base_ns: int) -> Events:
    events = np.empty(len(words), EVENT)
    for index in range(len(words)):
        word = words[index]
        put(events, index, (base_ns + (word & 0xFFFF_FFFF)) // 1000, word >> 32 & 0xFFFF, word >> 48 & 0x7FFF, word < 0)
    return events


@njit(cache=True, nogil=True)
def _decode_libcaer(words: NDArray[np.int64], base_ns: int) -> Events:
    """AEDAT 3.1's pixel events, whose stamps have 31 bits."""
    events, base_us, previous = np.empty(len(words), EVENT), base_ns // 1000, 0
    for index in range(len(words)):
        word = words[index]
        stamp = word >> 32
        if previous - stamp > 1 << 30:
            base_us += 1 << 31
        previous = stamp
        put(events, index, base_us + stamp, word >> 17 & 0x7FFF, word >> 2 & 0x7FFF, word >> 1 & 1)
    return events


@njit(cache=True, nogil=True)
def _decode_columns(words: NDArray[np.uint16], base_ns: int) -> Events:
    """`libcaer_cmp`, which is like EVT 3.0 with vectors that run down a column. Time starts anew in each message."""
    room = len(words)
    for word in words:
        room += 7 * (word >> 12 == 5)
    events, count, base_us = np.empty(room, EVENT), 0, base_ns // 1000
    high = low = polarity = np.int64(0)
    x = top = np.int64(OUTSIDE)
    for word in words:
        kind, value = np.int64(word) >> 12, np.int64(word) & 0xFFF
        if kind == 0:
            high = value << 12
        elif kind == 1:
            low = value
        elif kind == 2:
            x = value & 0x7FF
        elif kind == 3:
            put(events, count, base_us + high + low, x, value & 0x7FF, value >> 11)
            count += 1
        elif kind == 4:
            top, polarity = value & 0x7FF, value >> 11
        elif kind == 5:
            for bit in range(8):
                put(events, count, base_us + high + low, x, min(top + bit, OUTSIDE), polarity)
                count += int(value >> bit & 1)
            top += 8
    return events[:count]


_KERNELS: dict[str, tuple[Callable[[NDArray, int], Events], np.dtype]] = {
    "mono": (_decode_mono, np.dtype("<i8")),
    "libcaer": (_decode_libcaer, np.dtype("<i8")),
    "libcaer_cmp": (_decode_columns, np.dtype("<u2")),
}
