"""iniVation's AEDAT 4. The `aedat` library decodes it, once we have checked each length that it would trust."""

import struct
from collections.abc import Iterator

import aedat
import numpy as np

from snn_rpn.recordings.readers.binary import MAX_HEADER_BYTES, take
from snn_rpn.recordings.readers.source import CHUNK_EVENTS, CUT_SHORT, Request, Source
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, Events

FILE_START = struct.Struct("<14xI")  # the magic line, and the header's length
PACKET_START = struct.Struct("<iI")  # the stream, and the packet's length
MIN_PACKET_BYTES, MAX_PACKET_BYTES = 12, 1 << 28


def read(request: Request) -> Source:
    path = request.seekable_path("AEDAT 4")
    (length,) = FILE_START.unpack(take(request, b"", FILE_START.size)[0])
    if length > MAX_HEADER_BYTES:
        raise UserError(f"the header claims {length:,} bytes; the limit is {MAX_HEADER_BYTES:,}")
    try:
        packets = _packets(request, _index_position(take(request, b"", length)[0]), path.stat().st_size)
        decoder = aedat.Decoder(path)
    except BaseException as error:
        _raise_unless_damage(error)
        raise UserError(f"the AEDAT 4 header is damaged ({str(error)[:100]!r})") from None
    cameras = {number: stream for number, stream in decoder.id_to_stream().items() if stream["type"] == "events"}
    if not cameras:
        raise UserError("this AEDAT 4 file has no stream of events")
    camera = min(cameras)
    if len(cameras) > 1:
        request.warn(f"there are {len(cameras)} streams of events; only stream {camera} is read")
    size = (cameras[camera]["width"], cameras[camera]["height"])
    return Source("AEDAT 4", _chunks(request, decoder, packets, camera), size)


def _index_position(header: bytes) -> int:
    """Where the packets end, or -1 in a file that was never closed.

    The header is a FlatBuffers table. Reading each field here raises `struct.error` where the library would panic.
    """
    (table,) = struct.unpack_from("<I", header)
    (to_fields,) = struct.unpack_from("<i", header, table)
    compression, position, description = struct.unpack_from("<4xHHH", header, table - to_fields)
    struct.unpack_from("<i", header, table + compression)
    text = table + description + struct.unpack_from("<I", header, table + description)[0]
    struct.unpack_from("<4x{}x".format(*struct.unpack_from("<I", header, text)), header, text)
    return struct.unpack_from("<q", header, table + position)[0] if position else -1


def _packets(request: Request, index_position: int, file_bytes: int) -> Iterator[int]:
    """The stream of each whole packet."""
    at = request.file.tell()
    while at < (index_position if index_position > 0 else file_bytes):
        stream, length = PACKET_START.unpack(request.file.read(PACKET_START.size).ljust(PACKET_START.size, b"\0"))
        if length > MAX_PACKET_BYTES:
            raise UserError(f"the packet at byte {at:,} claims {length:,} bytes; the limit is {MAX_PACKET_BYTES:,}")
        at += PACKET_START.size + length
        if at > file_bytes or length < MIN_PACKET_BYTES:  # a crash may leave zeros in place of the last packets
            request.warn(CUT_SHORT)
            return
        request.file.seek(at)
        yield stream


def _chunks(request: Request, decoder: aedat.Decoder, streams: Iterator[int], camera: int) -> Iterator[Events]:
    data, damaged = bytearray(), 0  # the library lays an event out as `EVENT` does
    for stream in streams:
        try:
            packet = next(decoder, {})
        except BaseException as error:
            _raise_unless_damage(error)
            packet = {}
        if stream == camera and "events" in packet:
            data += packet["events"].tobytes()
        elif stream == camera:
            damaged += 1
        if len(data) >= CHUNK_EVENTS * EVENT.itemsize:
            yield np.frombuffer(data, EVENT)
            data = bytearray()
    yield np.frombuffer(data, EVENT)
    if damaged:
        request.warn(f"packets of events dropped for being damaged: {damaged:,}")


def _raise_unless_damage(error: BaseException) -> None:
    # A panic in the library's Rust is no `Exception`, and its class cannot be imported.
    if not isinstance(error, RuntimeError | struct.error) and type(error).__name__ != "PanicException":
        raise error
