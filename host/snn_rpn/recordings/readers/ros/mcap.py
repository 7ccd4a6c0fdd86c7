"""An MCAP file, record by record. The library's readers trust each length, and lose all of a chunk that is cut."""

import struct
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from io import BytesIO
from typing import BinaryIO

from snn_rpn.recordings.readers.packets import DAMAGE, DamageError, counting_drops, require_length, unpack
from snn_rpn.recordings.readers.ros.topics import BROKEN_OFF, Topic, source_of
from snn_rpn.recordings.readers.source import Request, Source
from snn_rpn.support.extras import needs_extra
from snn_rpn_model.spec.errors import UserError

with needs_extra("ros"):
    from mcap.data_stream import ReadDataStream
    from mcap.exceptions import McapError
    from mcap.opcode import Opcode
    from mcap.records import Channel, Chunk, Message, Schema

MAGIC = b"\x89MCAP0\r\n"
RECORD_START = struct.Struct("<BQ")  # its type and length
FOOTER = struct.Struct("<B8xQ12x8s")  # its type, where the summary starts, and the magic
USEFUL = (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE, Opcode.CHUNK)
ENDS = (Opcode.DATA_END, Opcode.FOOTER)
SERIALISATIONS = ("ros1", "cdr")
UNREADABLE = (*DAMAGE, McapError, UnicodeDecodeError, OverflowError)


def read(request: Request) -> Source:
    return source_of(request, "MCAP", _Bag)


class _Bag:
    def __init__(self, request: Request) -> None:
        self._request, self._file = request, request.file
        self._types: dict[int, str] = {}
        self._channels: dict[int, Topic] = {}
        self._size, self._is_indexed = self._file.seek(0, 2), False
        with suppress(*UNREADABLE, UserError):
            self._file.seek(max(self._size - FOOTER.size, 0))
            kind, summary_at, magic = FOOTER.unpack(self._file.read(FOOTER.size))
            if (kind, magic) == (Opcode.FOOTER, MAGIC) and 0 < summary_at < self._size:
                for kind, body, _ in _records(self._file, summary_at, self._size):
                    self._note(kind, body)
                self._is_indexed = bool(self._channels and self._types)

    def topics(self) -> Collection[Topic]:
        if not self._is_indexed:
            list(self.messages(()))
        return list(self._channels.values())

    def messages(self, names: Collection[str]) -> Iterator[tuple[Topic, bytes]]:
        kind = None
        with counting_drops(self._request, "chunks of messages") as dropped, suppress(DamageError):
            for kind, body, is_whole in _records(self._file, len(MAGIC), self._size):
                try:
                    for record in _chunk_records(body, is_whole) if kind == Opcode.CHUNK else [(kind, body, is_whole)]:
                        yield from self._message_in(*record, names)
                except (*UNREADABLE, UserError):
                    dropped.count += is_whole
        if kind not in ENDS:
            self._request.warn(BROKEN_OFF.format(min(self._file.tell(), self._size)))

    def _message_in(
        self, kind: int, body: bytes, is_whole: bool, names: Collection[str]
    ) -> Iterator[tuple[Topic, bytes]]:
        if not is_whole:
            raise DamageError
        self._note(kind, body)
        if kind == Opcode.MESSAGE:
            message = Message.read(_fields(body), len(body))
            if (topic := self._channels.get(message.channel_id)) is None:
                self._request.warn("messages are dropped for naming a channel that the file lacks")
            elif topic.name in names:
                yield topic, message.data

    def _note(self, kind: int, body: bytes) -> None:
        if kind == Opcode.SCHEMA:
            schema = Schema.read(_fields(body))
            self._types.setdefault(schema.id, schema.name)
        elif kind == Opcode.CHANNEL:
            channel = Channel.read(_fields(body))
            serialisation, type_name = channel.message_encoding, self._types.get(channel.schema_id, "no type")
            type_name += "" if serialisation in SERIALISATIONS else f" in {serialisation}"
            self._channels[channel.id] = Topic(channel.topic, type_name, is_cdr=serialisation == "cdr")


def _fields(body: bytes) -> ReadDataStream:
    return ReadDataStream(BytesIO(body))


def _chunk_records(body: bytes, is_whole: bool) -> Iterator[tuple[int, bytes, bool]]:
    chunk = Chunk.read(_fields(body))
    data = unpack(chunk.data, chunk.compression or None)
    if is_whole and (len(data) != chunk.uncompressed_size or chunk.uncompressed_crc not in (0, zlib.crc32(data))):
        raise DamageError
    for record in _records(BytesIO(data), 0, len(data)):
        if record[0] not in USEFUL or record[0] == Opcode.CHUNK:
            raise DamageError
        yield record


def _records(stream: BinaryIO, at: int, end: int) -> Iterator[tuple[int, bytes, bool]]:
    """Each one's type, its body if that is of use, and whether all of it is there."""
    kind = None
    while at < end and kind not in ENDS:
        stream.seek(at)
        start = stream.read(RECORD_START.size)
        if len(start) < RECORD_START.size or not start[0]:
            raise DamageError
        kind, length = RECORD_START.unpack(start)
        body = stream.read(require_length(length, f"the record at byte {at:,}")) if kind in USEFUL else b""
        at += RECORD_START.size + length
        yield kind, body, at <= end
