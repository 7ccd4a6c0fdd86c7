"""What the formats of packets share: a limit, unpacking, and dropping the damaged."""

import bz2
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import lz4.frame

from snn_rpn.events import join
from snn_rpn.recordings.readers.binary import BLOCK_BYTES
from snn_rpn.recordings.readers.source import CHUNK_EVENTS, Request
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Events

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_PACKET_BYTES = 1 << 28  # packed or unpacked
MAGICS = {"lz4": b"\x04\x22\x4d\x18", "zstd": b"\x28\xb5\x2f\xfd"}
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "bz2": bz2.BZ2Decompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "zstd": zstd.ZstdDecompressor,
}


class DamageError(Exception):
    """A packet is not what its format says."""


DAMAGE = (DamageError, struct.error)


@dataclass
class Dropped:
    count: int = 0


@contextmanager
def counting_drops(request: Request, what: str) -> Iterator[Dropped]:
    """Warns at the end, even if the reading stops early."""
    dropped = Dropped()
    try:
        yield dropped
    finally:
        if dropped.count:
            request.warn(f"{what} dropped for being damaged: {dropped.count:,}")


def require_length(length: int, what: str, limit: int = MAX_PACKET_BYTES) -> int:
    if not 0 <= length <= limit:
        raise UserError(f"{what} claims {length:,} bytes; the limit is {limit:,}")
    return length


def unpack(data: bytes, method: str | None, first_bytes: int | None = None) -> bytes:
    """A frame, or only its `first_bytes`. The size that it states is never trusted, and what follows it is ignored."""
    if method is None:
        return data
    if method not in _DECOMPRESSORS:
        raise DamageError
    decompressor = _DECOMPRESSORS[method]()
    try:
        unpacked: bytes = decompressor.decompress(data, first_bytes or BLOCK_BYTES)
        while not first_bytes and not decompressor.eof:
            more = decompressor.decompress(b"", min(len(unpacked), MAX_PACKET_BYTES - len(unpacked)) + 1)
            if not (more or decompressor.eof) or len(unpacked) + len(more) > MAX_PACKET_BYTES:
                raise DamageError
            unpacked += more
    except (OSError, RuntimeError, zstd.ZstdError):
        raise DamageError from None
    return unpacked


def in_chunks(packets: Iterable[Events]) -> Iterator[Events]:
    """Joins small packets, since each chunk costs the later stages a fixed time."""
    parts, count = [], 0
    for events in packets:
        if len(events):
            parts.append(events)
            count += len(events)
        if count >= CHUNK_EVENTS:
            yield join(parts)
            parts, count = [], 0
    yield join(parts)
