"""The Event Stream format (`.es`), version 2, from a DVS or an ATIS."""

import struct

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.readers.binary import decode_blocks, little_endian, put, take
from snn_rpn.recordings.readers.source import Request, Source
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, Events

HEADER = struct.Struct("<12xB2xBHH")
DVS, ATIS = 1, 2
EVENT_BYTES = 5


def read(request: Request) -> Source:
    version, kind, width, height = HEADER.unpack(take(request, b"", HEADER.size)[0])
    if version != 2 or kind not in (DVS, ATIS):
        raise UserError(
            f"this Event Stream has version {version} and type {kind}; version 2, DVS or ATIS, is supported"
        )
    now = np.zeros(1, np.int64)
    chunks = decode_blocks(request, b"", lambda data: _decode(data, kind == ATIS, now))
    return Source("Event Stream", chunks, (width, height), y_from_bottom=True)


@njit(cache=True, nogil=True)
def _decode(data: NDArray[np.uint8], is_atis: bool, now: NDArray[np.int64]) -> tuple[Events, int]:
    events, count, at, t = np.empty(len(data) // EVENT_BYTES, EVENT), 0, 0, now[0]
    flag_bits = 2 if is_atis else 1
    longest_step = 0xFF >> flag_bits
    while at < len(data):
        first = little_endian(data, at, 1)
        step, flags = first >> flag_bits, first & (1 << flag_bits) - 1
        if step == longest_step:  # no event: the flags count the overflows
            t += longest_step * flags
            at += 1
            continue
        if at + EVENT_BYTES > len(data):
            break
        t += step
        put(events, count, t, little_endian(data, at + 1, 2), little_endian(data, at + 3, 2), flags >> flag_bits - 1)
        count += not (is_atis and flags & 1)  # an exposure measurement
        at += EVENT_BYTES
    now[0] = t
    return events[:count], at
