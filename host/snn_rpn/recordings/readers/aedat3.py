"""iniVation's AEDAT 3.0 and 3.1: packets of one type of event each."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.readers.binary import decode_blocks, little_endian, put, read_header
from snn_rpn.recordings.readers.cameras import choose_camera
from snn_rpn.recordings.readers.chips import chip_size
from snn_rpn.recordings.readers.packets import MAX_PACKET_BYTES
from snn_rpn.recordings.readers.source import CUT_SHORT, Request, Source
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, Events

PACKET_HEADER_BYTES, EVENT_BYTES = 28, 8
PIXELS = 1  # the type of a packet
FIRST_SEEN = -1  # stands for the source of the first pixels
# Of the present packet: the events `left` to read, the bytes to `skip` after them, and the time's upper bits.
# `strangers` are the events of other sources. A crash may leave `zeros` in place of the last packets.
_STATE = np.dtype(
    [(name, np.int64) for name in ("source", "left", "skip", "overflow_us", "strangers", "zeros", "is_damaged")]
)


def read(request: Request) -> Source:
    header, start = read_header(request, b"#")
    version = "3.0" if header.startswith("#!AER-DAT3.0") else "3.1"
    if (packing := re.search(r"(?m)^#Format: *(\S+)", header)) and packing[1] != "RAW":
        raise UserError(f"AEDAT {version} in the format {packing[1][:40]!r} is not supported; RAW is")
    sources = sorted((int(number), chip) for number, chip in re.findall(r"(?m)^#Source (\d{1,5}): *(\S*)", header))
    cameras = {f"{number}:{chip}": (number, chip) for number, chip in sources}
    name = choose_camera(request, list(cameras)) if cameras else None
    number, chip = cameras[name] if name else (FIRST_SEEN, "")
    chunks = _chunks(request, start, number if len(cameras) > 1 else FIRST_SEEN)
    return Source(f"AEDAT {version}", chunks, chip_size(chip), y_from_bottom=version == "3.0", camera=name)


def _chunks(request: Request, start: bytes, source: int) -> Iterator[Events]:
    states = np.zeros(1, _STATE)
    state = states[0]
    state["source"] = source

    def decode(data: NDArray[np.uint8]) -> tuple[Events, int]:
        events, used = _decode(data, states)
        if state["is_damaged"]:
            raise UserError(
                f"a packet's header is damaged, or claims more than the limit of {MAX_PACKET_BYTES:,} bytes"
            )
        return events, used

    yield from decode_blocks(request, start, decode)
    if state["left"] or state["skip"] or state["zeros"]:
        request.warn(CUT_SHORT)
    if state["strangers"] and source == FIRST_SEEN:
        request.warn(f"events dropped for coming from a second source, which the header lacks: {state['strangers']:,}")


@njit(cache=True, nogil=True)
def _decode(data: NDArray[np.uint8], states: NDArray) -> tuple[Events, int]:
    state = states[0]
    events, count, at = np.empty(len(data) // EVENT_BYTES, EVENT), 0, 0
    while not state.is_damaged:
        here = min(state.left, (len(data) - at) // EVENT_BYTES)
        for _ in range(here):
            word, stamp = little_endian(data, at, 4), little_endian(data, at + 4, 4)
            put(events, count, state.overflow_us + stamp, word >> 17, word >> 2 & 0x7FFF, word >> 1 & 1)
            count += word & 1  # valid
            at += EVENT_BYTES
        state.left -= here
        if state.left:
            break
        skipped = min(state.skip, len(data) - at)
        state.skip -= skipped
        at += skipped
        if at + PACKET_HEADER_BYTES > len(data):
            break
        _start_packet(data[at : at + PACKET_HEADER_BYTES], state)
        at += PACKET_HEADER_BYTES
    return events[:count], at


@njit(cache=True)
def _start_packet(header: NDArray[np.uint8], state: np.record) -> None:
    kind, source, size = little_endian(header, 0, 2), little_endian(header, 2, 2), little_endian(header, 4, 4)
    capacity, present, valid = little_endian(header, 16, 4), little_endian(header, 20, 4), little_endian(header, 24, 4)
    if not header.any():
        state.zeros = 1
        return
    is_sound = size > 0 and valid <= present <= capacity <= MAX_PACKET_BYTES // size
    if state.zeros or not is_sound or (kind == PIXELS and size != EVENT_BYTES):
        state.is_damaged = 1
        return
    if kind == PIXELS and state.source == FIRST_SEEN:
        state.source = source
    if kind == PIXELS and source != state.source:
        state.strangers += valid
    state.left = present if kind == PIXELS and source == state.source else 0
    state.skip = (capacity - state.left) * size
    state.overflow_us = little_endian(header, 12, 4) << 31
