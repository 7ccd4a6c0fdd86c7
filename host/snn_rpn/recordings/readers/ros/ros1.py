"""A ROS 1 bag, record by record. The library's `Reader` keeps every message's place, and refuses a bag that is cut."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from io import BytesIO
from typing import BinaryIO

from snn_rpn.recordings.readers.binary import MAX_HEADER_BYTES
from snn_rpn.recordings.readers.packets import DAMAGE, DamageError, counting_drops, require_length, unpack
from snn_rpn.recordings.readers.ros.topics import BROKEN_OFF, Topic, source_of
from snn_rpn.recordings.readers.source import Request, Source
from snn_rpn.support.extras import needs_extra
from snn_rpn_model.spec.errors import UserError

with needs_extra("ros"):
    from rosbags.rosbag1 import ReaderError
    from rosbags.rosbag1.reader import Header, RecordType, read_uint32

MAGIC = b"#ROSBAG V2.0\n"
UNREADABLE = (*DAMAGE, ReaderError, UnicodeDecodeError)


def read(request: Request) -> Source:
    return source_of(request, "ROS 1 bag", _Bag)


class _Bag:
    def __init__(self, request: Request) -> None:
        self._request, self._file = request, request.file
        self._connections: dict[int, Topic] = {}
        self._size = self._file.seek(0, 2)
        self._file.seek(len(MAGIC))
        try:
            header, _, _ = _record(self._file)
            self._index_at, connections = header.get_uint64("index_pos"), header.get_uint32("conn_count")
        except UNREADABLE:
            raise UserError("the bag's header is cut short or damaged") from None
        if header.get("encryptor", b"") not in (b"", b"rosbag/NoEncryptor"):
            raise UserError("the bag is encrypted; decrypt it with `rosbag decrypt`")
        self._start, self._is_indexed = self._file.tell(), False
        if self._start <= self._index_at < self._size:
            self._file.seek(self._index_at)
            with suppress(*UNREADABLE, UserError):
                for _ in range(connections):
                    self._connect(*_record(self._file)[:2])
                self._is_indexed = connections > 0

    def topics(self) -> Collection[Topic]:
        if not self._is_indexed:
            list(self.messages(()))
        return list(self._connections.values())

    def messages(self, names: Collection[str]) -> Iterator[tuple[Topic, bytes]]:
        for header, data in self._records():
            with suppress(*UNREADABLE):
                if header.get_uint8("op") == RecordType.CONNECTION:
                    self._connect(header, data)
            if header.get("op") == bytes([RecordType.MSGDATA]):
                topic = self._connections.get(int.from_bytes(header.get("conn", b""), "little"))
                if topic is None:
                    self._request.warn("messages are dropped for naming a connection that the bag lacks")
                elif topic.name in names:
                    yield topic, data

    def _records(self) -> Iterator[tuple[Header, bytes]]:
        """With each chunk's records in its place. A chunk that was never closed claims to be empty."""
        at, is_whole = self._file.seek(self._start), True
        with counting_drops(self._request, "chunks of messages") as dropped:
            while is_whole and at < self._size:
                try:
                    header, data, is_whole = _record(self._file)
                    packing = header.get_string("compression") if header.get_uint8("op") == RecordType.CHUNK else None
                except UNREADABLE:
                    break
                if packing not in (None, "none") and not data:
                    break
                at = self._file.tell() if is_whole else at
                try:
                    if packing is not None:
                        yield from _chunk_records(unpack(data, None if packing == "none" else packing))
                    elif is_whole:
                        yield header, data
                except (*UNREADABLE, UserError):
                    dropped.count += is_whole
        if at < self._index_at or not self._index_at or (at < self._size and not self._is_indexed):
            self._request.warn(BROKEN_OFF.format(at))

    def _connect(self, header: Header, data: bytes) -> None:
        details = Header.read(BytesIO(len(data).to_bytes(4, "little") + data))
        topic = Topic(header.get_string("topic"), details.get_string("type"), is_cdr=False)
        self._connections.setdefault(header.get_uint32("conn"), topic)


def _chunk_records(data: bytes) -> Iterator[tuple[Header, bytes]]:
    stream = BytesIO(data)
    while stream.tell() < len(data):
        header, body, is_whole = _record(stream)
        if not is_whole or header.get_uint8("op") not in (RecordType.MSGDATA, RecordType.CONNECTION):
            raise DamageError
        yield header, body


def _record(stream: BinaryIO) -> tuple[Header, bytes, bool]:
    """Its header, its data, and whether all of that is there."""
    at = stream.tell()
    require_length(read_uint32(stream), f"the header at byte {at:,}", MAX_HEADER_BYTES)
    stream.seek(at)
    header = Header.read(stream)
    length = require_length(read_uint32(stream), f"the record at byte {at:,}")
    data = stream.read(length)
    return header, data, len(data) == length
