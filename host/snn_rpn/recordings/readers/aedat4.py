"""iniVation's AEDAT 4: a header, packets of several streams, and an index. Each is a FlatBuffers table."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.readers.binary import BLOCK_BYTES, MAX_HEADER_BYTES, put, take
from snn_rpn.recordings.readers.cameras import choose_camera
from snn_rpn.recordings.readers.packets import (
    DAMAGE,
    MAGICS,
    MAX_PACKET_BYTES,
    DamageError,
    Dropped,
    counting_drops,
    require_length,
    unpack,
)
from snn_rpn.recordings.readers.source import CHUNK_EVENTS, CUT_SHORT, Request, Source
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, Events

FILE_START = struct.Struct("<14xI")  # the magic line, and the header's length
PACKET_START = struct.Struct("<iI")  # the stream, and the packet's length
TABLE_START = struct.Struct("<II4s")  # the length of the rest, the table's place in that, and its type
COMPRESSIONS = {0: None, 1: "lz4", 2: "lz4", 3: "zstd", 4: "zstd"}
EVENTS, INDEX = b"EVTS", b"FTAB"
EVENT_BYTES = 16
SIGN_BYTES = PACKET_START.size + TABLE_START.size  # enough to tell the start of a packet


@dataclass(frozen=True)
class Stream:
    kind: bytes
    name: str
    size: tuple[int, int] | None


def read(request: Request) -> Source:
    request.seekable_path("AEDAT 4")
    (length,) = FILE_START.unpack(take(request, b"", FILE_START.size)[0])
    header, _ = take(request, b"", require_length(length, "the header", MAX_HEADER_BYTES))
    try:
        compression, index_at, streams = _parse_header(header)
    except (*DAMAGE, LookupError, ValueError, ElementTree.ParseError):
        raise UserError("the AEDAT 4 header is damaged") from None
    cameras = {stream.name: number for number, stream in sorted(streams.items()) if stream.kind == EVENTS}
    if not cameras:
        raise UserError("this AEDAT 4 file has no stream of events")
    name = choose_camera(request, list(cameras))
    packets = _Packets(request, compression, index_at, {stream.kind for stream in streams.values()})
    chunks = _chunks(request, packets, cameras[name], set(cameras.values()))
    return Source("AEDAT 4", chunks, streams[cameras[name]].size, camera=name)


def _parse_header(header: bytes) -> tuple[str | None, int, dict[int, Stream]]:
    """The compression, where the index starts (-1 in a file that was never closed), and the streams."""
    table = _follow(header, 0)
    compression_at, index_at, text_at = (_field(header, table, number) for number in range(3))
    start, length = _vector(header, text_at)
    streams = {}
    for node in ElementTree.fromstring(header[start : start + length]).iterfind(".//node[@name='outInfo']/node"):
        number = int(node.attrib["name"])
        values = {attr.get("key"): attr.text or "" for attr in node.iter("attr")}
        size = (int(values["sizeX"]), int(values["sizeY"])) if "sizeX" in values else None
        streams[number] = Stream(values["typeIdentifier"].encode(), f"{number}:{values.get('source', '')}", size)
    compression = COMPRESSIONS[struct.unpack_from("<i", header, compression_at)[0] if compression_at else 0]
    return compression, struct.unpack_from("<q", header, index_at)[0] if index_at else -1, streams


class _Packets:
    """Gives each packet's stream and bytes. A length is believed if another packet starts where it ends."""

    def __init__(self, request: Request, compression: str | None, index_at: int, kinds: set[bytes]) -> None:
        self.compression = compression
        self._request, self._start = request, request.file.tell()
        self._end = request.file.seek(0, 2)
        signs = [MAGICS[compression]] if compression else [kind for kind in sorted(kinds) if len(kind) == len(EVENTS)]
        self._sign = re.compile(b"|".join(map(re.escape, signs)))
        self._sign_at = PACKET_START.size if compression else SIGN_BYTES - len(EVENTS)
        self._is_cut = index_at > self._end
        if self._start <= index_at < self._end and _kind(self._read(index_at, BLOCK_BYTES), compression) == INDEX:
            self._end = index_at

    def each(self, dropped: Dropped) -> Iterator[tuple[int, bytes]]:
        at = self._find(self._start)
        dropped.count += self._start < at < self._end
        is_cut = self._is_cut or self._start < at == self._end
        while at < self._end:
            stream, length = PACKET_START.unpack(self._read(at, PACKET_START.size))
            start = at + PACKET_START.size
            stop = following = start + length
            if length > MAX_PACKET_BYTES or not self._is_boundary(stop):
                following = self._find(at + 1)
                if following == self._end and stop > following and length <= MAX_PACKET_BYTES:
                    is_cut = True
                    break
                is_cut |= stop < following == self._end  # a crash may leave zeros in place of the last packets
                dropped.count += stop < following < self._end
                stop = min(max(following + PACKET_START.size, start), start + MAX_PACKET_BYTES)
            yield stream, self._read(start, stop - start)
            at = following
        if is_cut:
            self._request.warn(CUT_SHORT)

    def _read(self, at: int, count: int) -> bytes:
        self._request.file.seek(at)
        return self._request.file.read(count)

    def _is_boundary(self, at: int) -> bool:
        return at == self._end or (at < self._end and bool(self._sign.match(self._read(at, SIGN_BYTES), self._sign_at)))

    def _find(self, start: int) -> int:
        """Where the next packet starts, or else the end."""
        for at in range(start, self._end, BLOCK_BYTES):
            if sign := self._sign.search(self._read(at, min(BLOCK_BYTES + SIGN_BYTES, self._end - at)), self._sign_at):
                return at + sign.start() - self._sign_at
        return self._end


def _chunks(request: Request, packets: _Packets, camera: int, cameras: set[int]) -> Iterator[Events]:
    records = bytearray()
    with counting_drops(request, "packets of events") as dropped:
        for stream, data in packets.each(dropped):
            if stream != camera and (stream in cameras or _kind(data, packets.compression) != EVENTS):
                continue
            try:
                if stream != camera and len(cameras) > 1:  # its number is damaged, so it may be any camera's
                    raise DamageError
                records += _event_records(unpack(data, packets.compression), is_exact=bool(packets.compression))
            except DAMAGE:
                dropped.count += 1
            if len(records) >= CHUNK_EVENTS * EVENT_BYTES:
                yield _decode(np.frombuffer(records, "<i8"))
                records = bytearray()
        yield _decode(np.frombuffer(records, "<i8"))


def _kind(data: bytes, compression: str | None) -> bytes | None:
    try:
        return TABLE_START.unpack_from(unpack(data, compression, TABLE_START.size))[2]
    except DAMAGE:
        return None


def _event_records(data: bytes, is_exact: bool) -> memoryview:
    """The format has no checksum, so each length and place must agree with the others."""
    length, _, kind = TABLE_START.unpack_from(data)
    end = 4 + length
    if kind != EVENTS or end > len(data) or (is_exact and end != len(data)):
        raise DamageError
    field = _field(data, _follow(data, 4), 0)
    start, count = _vector(data, field) if field else (SIGN_BYTES, 0)
    stop = start + count * EVENT_BYTES
    records = memoryview(data)[start:stop]
    ends_in_zeros = count > 2 and not any(records[-2 * EVENT_BYTES :]) and any(records[:8])
    if not 0 <= end - stop < EVENT_BYTES or ends_in_zeros:
        raise DamageError
    return records


def _follow(data: bytes, at: int) -> int:
    return at + struct.unpack_from("<I", data, at)[0]


def _field(data: bytes, table: int, number: int) -> int:
    """Where a table keeps a field, or 0 if it has its default."""
    places = table - struct.unpack_from("<i", data, table)[0]
    if places < 0:
        raise DamageError
    is_listed = 4 + 2 * number < struct.unpack_from("<H", data, places)[0]
    place = struct.unpack_from("<H", data, places + 4 + 2 * number)[0] if is_listed else 0
    return place and table + place


def _vector(data: bytes, field: int) -> tuple[int, int]:
    """Where its items start, and how many there are."""
    at = _follow(data, field)
    return at + 4, struct.unpack_from("<I", data, at)[0]


@njit(cache=True, nogil=True)
def _decode(words: NDArray[np.int64]) -> Events:
    events = np.empty(len(words) // 2, EVENT)
    for index in range(len(events)):
        rest = words[2 * index + 1]
        put(events, index, words[2 * index], rest & 0xFFFF, rest >> 16 & 0xFFFF, rest >> 32 & 0xFF != 0)
    return events
