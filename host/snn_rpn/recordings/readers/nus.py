"""The `.bin` recordings of the NUS/NTU traffic set."""

import re
import struct
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.readers.binary import decode_blocks, little_endian, put, read_header, take
from snn_rpn.recordings.readers.source import CUT_SHORT, Request, Source
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, Events

VERSION_LINE = re.compile(rb"v(\d{1,3})\r?\n")
VERSION_0_SIZE = (304, 240)
MAX_PACKET_EVENTS = 1 << 24
PACKET_HEADER_BYTES, EVENT_BYTES = 12, 8
OVERFLOW, PIXEL_KINDS = 2, (0, 3)
_STATE = np.dtype([("left", np.int64), ("start", np.int64)])


def read(request: Request) -> Source:
    version = 0
    if line := VERSION_LINE.match(request.file.peek()):
        version = int(line[1])
        request.file.readline()
    _, start = read_header(request, b"#")
    size = VERSION_0_SIZE
    if version:
        sides, start = take(request, start, 5)
        size = struct.unpack("<HHx", sides)
        if sides.endswith(b"\r"):
            _, start = take(request, start, 1)
    # From version 1, a packet's start counts in units of 2**16 µs.
    start_shift = 16 if version else 0
    return Source("NUS/NTU", _chunks(request, start, start_shift), size)


def _chunks(request: Request, start: bytes, start_shift: int) -> Iterator[Events]:
    state = np.zeros(1, _STATE)
    for events in decode_blocks(request, start, lambda data: _decode(data, start_shift, state)):
        if (claimed := state["left"][0]) > MAX_PACKET_EVENTS:
            raise UserError(
                f"a packet claims {claimed:,} events, past the limit of {MAX_PACKET_EVENTS:,}: "
                "this is damaged, or not an NUS/NTU recording"
            )
        yield events
    if state["left"][0]:
        request.warn(CUT_SHORT)


@njit(cache=True, nogil=True)
def _decode(data: NDArray[np.uint8], start_shift: int, states: NDArray) -> tuple[Events, int]:
    state = states[0]
    events, count, at = np.empty(len(data) // EVENT_BYTES, EVENT), 0, 0
    while state.left <= MAX_PACKET_EVENTS and at + (EVENT_BYTES if state.left else PACKET_HEADER_BYTES) <= len(data):
        if not state.left:
            state.left, state.start = little_endian(data, at, 4), little_endian(data, at + 4, 4) << start_shift
            at += PACKET_HEADER_BYTES
            continue
        if data[at] == OVERFLOW and not start_shift:
            state.start += 1 << 16
        y, x, t = little_endian(data, at + 2, 2), little_endian(data, at + 4, 2), little_endian(data, at + 6, 2)
        put(events, count, state.start + t, x, y, data[at + 1] > 0)
        count += data[at] in PIXEL_KINDS
        state.left -= 1
        at += EVENT_BYTES
    return events[:count], at
