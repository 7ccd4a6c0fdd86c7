"""Prophesee's RAW and DAT files."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.readers.binary import decode_blocks, put, read_header, take, whole_words
from snn_rpn.recordings.readers.evt import ENCODINGS, EvtDecoder, time_words_by_order
from snn_rpn.recordings.readers.source import Request, Source
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, Events

DAT_PIXEL_TYPES = (0x00, 0x0C)
DAT_EVENT_BYTES = 8
PROBE_BYTES = 4096
FIRST_LITTLE_SYSTEM = 55  # Prophesee's earlier cameras send EVT 2.1 in the legacy order
PROXY_FLAG = 0x80
# Older headers name only the camera, by `system_ID`. Each has a size and a usual encoding.
SYSTEMS = {
    **dict.fromkeys((21, 23, 25, 28, 29, 33, 34, 35, 41), ((640, 480), "2.0")),
    **dict.fromkeys((PROXY_FLAG | system for system in (23, 25, 33, 34)), ((640, 480), "2.0")),
    40: ((640, 480), "3.0"),
    **dict.fromkeys((26, 31, 39), ((1280, 720), "2.0")),
    **dict.fromkeys((30, 46, 48, 49, 50), ((1280, 720), "3.0")),
    **dict.fromkeys((59, 64), ((320, 320), None)),
}


def read_raw(request: Request) -> Source:
    header, start = read_header(request, b"%")
    size, version = SYSTEMS.get(_system(header) or 0, (None, None))
    for pattern in (r"format\s+EVT(\d)\.?(\d?)", r"evt\s+(\d)\.?(\d?)"):
        if named := re.search(rf"(?im)^%\s*{pattern}", header):
            version = f"{named[1]}.{named[2] or 0}"
            break
    else:
        if other := re.search(r"(?im)^%\s*format\s+([\w-]{1,20})", header):
            raise UserError(f"this RAW file holds {other[1]}; record in EVT {', '.join(ENCODINGS)}")
    if not version:
        raise UserError("the header names no encoding: a RAW file has a line such as '% evt 3.0'")
    if version not in ENCODINGS:
        raise UserError(f"EVT {version} is not supported; record in EVT {', '.join(ENCODINGS)}")
    is_legacy = False
    if version == "2.1":
        is_legacy, start = _is_legacy(request, header, start)
    decoder = EvtDecoder(version, is_legacy, request.metavision_clock)
    chunks = _raw_chunks(request, start, decoder)
    return Source(f"Prophesee EVT {version}", chunks, _stated_size(header) or size, wrap_us=decoder.wrap_us)


def read_dat(request: Request) -> Source:
    header, start = read_header(request, b"%")
    (kind, size), start = take(request, start, 2)
    if kind not in DAT_PIXEL_TYPES or size != DAT_EVENT_BYTES:
        raise UserError(f"this DAT file holds records of type {kind} and {size} bytes, which are not pixel events")

    def decode(data: NDArray[np.uint8]) -> tuple[Events, int]:
        words = whole_words(data, "<u8")
        return _decode_dat(words), words.nbytes

    return Source("Prophesee DAT", decode_blocks(request, start, decode), _stated_size(header))


def _stated_size(header: str) -> tuple[int, int] | None:
    if geometry := re.search(r"(?im)^%\s*geometry\s+(-?\d{1,30})x(-?\d{1,30})", header):
        return int(geometry[1]), int(geometry[2])
    width, height = (re.search(rf"(?im)(?:^%\s*|;){side}[ =]+(-?\d{{1,30}})", header) for side in ("width", "height"))
    return (int(width[1]), int(height[1])) if width and height else None


def _system(header: str) -> int | None:
    """The `system_ID`, or -1 if there is none. Other makers' numbers mean nothing here, and give None."""
    if any(maker != "Prophesee" for maker in re.findall(r"(?m)^%\s*\w*integrator_name[ \t]+(\S+)", header)):
        return None
    named = re.search(r"(?im)^%\s*system_ID\s+(\d{1,9})\b", header)
    return int(named[1]) if named else -1


def _is_legacy(request: Request, header: str, start: bytes) -> tuple[bool, bytes]:
    """The order of EVT 2.1's halves: as stated, else as the first words show, else as the camera's age suggests."""
    for pattern in (r"^%\s*format\s.*;endianness=(\w+)", r"^%\s*endianness\s+(\w+)"):
        if stated := re.search(f"(?im){pattern}", header):
            if (order := stated[1].lower()) not in ("little", "legacy"):
                raise UserError(f"EVT 2.1 in the order {order[:20]!r} is not supported; little and legacy are")
            return order == "legacy", start
    start += request.file.read(PROBE_BYTES)
    little, legacy = time_words_by_order(start)
    system = _system(header)
    return legacy > little if legacy != little else bool(system and system < FIRST_LITTLE_SYSTEM), start


def _raw_chunks(request: Request, start: bytes, decoder: EvtDecoder) -> Iterator[Events]:
    yield from decode_blocks(request, start, decoder)
    decoder.report(request.warn)


@njit(cache=True, nogil=True)
def _decode_dat(words: NDArray[np.uint64]) -> Events:
    events = np.empty(len(words), EVENT)
    for index in range(len(words)):
        word = np.int64(words[index])
        put(events, index, word & 0xFFFF_FFFF, word >> 32 & 0x3FFF, word >> 46 & 0x3FFF, word >> 60 & 1)
    return events
