"""What the streamed binary formats share: a header of text lines, then words to decode block by block."""

import re
from collections.abc import Callable, Iterator
from typing import SupportsInt

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.readers.source import CUT_SHORT, Request
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Events

BLOCK_BYTES = 1 << 20
MAX_HEADER_BYTES = 1 << 22
_TEXT_LINE = re.compile(rb"[^\x00-\x08\x0a-\x1f]{3,}\r?\n|.{1,2}\r\n")
_END_LINE = re.compile(rb"(?i)(% end|# ?End Of ASCII Header|#!END-HEADER)\s*")

# Gives the events of as many whole words as it can, and the number of bytes that they took.
Decode = Callable[[NDArray[np.uint8]], tuple[Events, int]]


def read_header(request: Request, mark: bytes) -> tuple[str, bytes]:
    """The lines that start with `mark`, and what was read past them: data may start with the mark by chance."""
    header = bytearray()
    while request.file.peek(1).startswith(mark):
        line = request.file.readline(MAX_HEADER_BYTES)
        is_short_comment = line.rstrip() == mark and request.file.peek(1).startswith(mark)
        if not _TEXT_LINE.fullmatch(line) and not is_short_comment:
            return header.decode(errors="replace"), line
        header += line
        if len(header) > MAX_HEADER_BYTES:
            raise UserError(f"the header is longer than {MAX_HEADER_BYTES:,} bytes")
        if _END_LINE.fullmatch(line):
            break
    return header.decode(errors="replace"), b""


def take(request: Request, start: bytes, count: int) -> tuple[bytes, bytes]:
    """The next `count` bytes of a header, and what is left of `start`, which has been read already."""
    start += request.file.read(max(count - len(start), 0))
    if len(start) < count:
        raise UserError("the file ends within its header")
    return start[:count], start[count:]


def decode_blocks(request: Request, start: bytes, decode: Decode) -> Iterator[Events]:
    rest = start
    while True:
        block = request.file.read1(BLOCK_BYTES)
        data = rest + block
        events, used = decode(np.frombuffer(data, np.uint8))
        rest = data[used:]
        yield events
        if not block:
            break
    if rest:
        request.warn(CUT_SHORT)


def whole_words(data: NDArray[np.uint8], word: str) -> NDArray:
    return np.frombuffer(data, word, len(data) // np.dtype(word).itemsize)


@njit(cache=True, inline="always")
def put(events: Events, index: int, t: SupportsInt, x: SupportsInt, y: SupportsInt, p: SupportsInt) -> None:
    event = events[np.uint64(index)]  # unsigned, which spares Numba's check for negative indices
    event.t, event.x, event.y, event.p = t, x, y, p


@njit(cache=True, inline="always")
def little_endian(data: NDArray[np.uint8], at: int, size: int) -> int:
    value = np.int64(0)
    for index in range(size):
        value |= np.int64(data[np.uint64(at + index)]) << 8 * index
    return int(value)
