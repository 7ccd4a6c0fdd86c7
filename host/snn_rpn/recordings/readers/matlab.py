"""MATLAB's `.mat`, levels 5 to 7, streamed: SciPy's reader would hold every array whole. Level 7.3 is HDF5."""

import io
import math
import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO, Any

import numpy as np

from snn_rpn.recordings.readers.arrays import MAX_COLUMNS, source_of, stored_sides
from snn_rpn.recordings.readers.binary import BLOCK_BYTES, MAX_HEADER_BYTES, take
from snn_rpn.recordings.readers.groups import events_group
from snn_rpn.recordings.readers.npy_array import StreamedArray
from snn_rpn.recordings.readers.packets import DamageError, require_length
from snn_rpn.recordings.readers.source import CUT_SHORT, Request, Source
from snn_rpn_model.spec.errors import UserError

HEADER_BYTES = 128
TAG = struct.Struct("<II")  # an element's type and length
MATRIX, COMPRESSED = 14, 15
NUMBERS = {1: "i1", 2: "u1", 3: "<i2", 4: "<u2", 5: "<i4", 6: "<u4", 7: "<f4", 9: "<f8", 12: "<i8", 13: "<u8"}
STRUCT_CLASS, NUMBER_CLASSES = 2, range(6, 16)
MAX_DEPTH = 16

Reopen = Callable[[], IO[bytes]]


def read(request: Request) -> Source:
    request.seekable_path("a MATLAB file")
    if not take(request, b"", HEADER_BYTES)[0].endswith(b"IM"):
        raise UserError("this MATLAB file is big-endian or damaged; load it and save it again")
    arrays: dict[str, StreamedArray] = {}
    try:
        for name, array in _variables(request):
            arrays[name] = array
    except EOFError:
        request.warn(CUT_SHORT)
    except (DamageError, struct.error, zlib.error):
        raise UserError("the MATLAB file is damaged") from None
    group = events_group(request, arrays)
    source = source_of(request, "MATLAB", group.arrays, stored_sides(arrays, group.path))
    return replace(source, camera=group.camera, is_slow=True)


def _variables(request: Request) -> Iterator[tuple[str, StreamedArray]]:
    def reopen(start: int, is_compressed: bool) -> IO[bytes]:
        file = request.resources.enter_context(request.seekable_path("a MATLAB file").open("rb"))
        file.seek(start)
        return io.BufferedReader(_Inflated(file)) if is_compressed else file

    at, file = HEADER_BYTES, request.file
    while file.peek(1):
        kind, length = TAG.unpack(_exactly(file, TAG.size))
        stream = io.BufferedReader(_Inflated(file)) if kind == COMPRESSED else file
        if (TAG.unpack(_exactly(stream, TAG.size))[0] if kind == COMPRESSED else kind) != MATRIX:
            raise DamageError
        if length:
            yield from _matrix(stream, partial(reopen, at + TAG.size, kind == COMPRESSED), [])
        at = file.seek(at + TAG.size + length)


def _matrix(stream: IO[bytes], reopen: Reopen, path: list[str]) -> Iterator[tuple[str, StreamedArray]]:
    """The arrays of numbers in the matrix whose tag has been read. A struct is taken as a folder of its fields."""
    (matrix_class,) = struct.unpack_from("B", _element(stream))
    if matrix_class != STRUCT_CLASS and matrix_class not in NUMBER_CLASSES:
        return
    shape = tuple(side for (side,) in struct.iter_unpack("<I", _element(stream)))
    own_name = _element(stream).decode(errors="replace")
    path = path or [own_name]
    if matrix_class != STRUCT_CLASS:
        yield "/".join(path), _numbers(stream, reopen, shape)
    elif set(shape) == {1} and len(path) < MAX_DEPTH:
        (name_bytes,), names = struct.unpack("<I", _element(stream)), _element(stream)
        at = stream.tell()
        for start in range(0, len(names), name_bytes or MAX_HEADER_BYTES):
            if stream.tell() > at:
                raise DamageError
            stream.seek(at)
            name = names[start : start + name_bytes].partition(b"\0")[0].decode(errors="replace")
            kind, length = TAG.unpack(_exactly(stream, TAG.size))
            at += TAG.size + length
            if kind != MATRIX:
                raise DamageError
            if length:
                yield from _matrix(stream, reopen, [*path, name])


def _numbers(stream: IO[bytes], reopen: Reopen, shape: tuple[int, ...]) -> StreamedArray:
    kind, length = _tag(stream)
    if kind not in NUMBERS or len(shape) > MAX_DEPTH or math.prod(shape) * np.dtype(NUMBERS[kind]).itemsize != length:
        raise DamageError
    start = stream.tell()

    def at_start() -> IO[bytes]:
        (numbers := reopen()).seek(start)
        return numbers

    # MATLAB stores by column, so a wide matrix is a tall one stored by row.
    is_wide = len(shape) == 2 and shape[0] <= MAX_COLUMNS < shape[1]
    is_flat = len(shape) == 2 and (1 in shape or not any(shape))
    shape = (math.prod(shape),) if is_flat else shape[::-1] if is_wide else shape
    return StreamedArray(shape, not is_wide, np.dtype(NUMBERS[kind]), at_start)


def _tag(stream: IO[bytes]) -> tuple[int, int]:
    """An element of up to four bytes has a tag of half the size."""
    kind, short_length = struct.unpack("<HH", _exactly(stream, 4))
    return kind, short_length or struct.unpack("<I", _exactly(stream, 4))[0]


def _element(stream: IO[bytes]) -> bytes:
    start = stream.tell()
    data = _exactly(stream, require_length(_tag(stream)[1], "a matrix's header", MAX_HEADER_BYTES))
    stream.read((start - stream.tell()) % 8)
    return data


def _exactly(stream: IO[bytes], count: int) -> bytes:
    if len(data := stream.read(count)) < count:
        raise EOFError
    return data


class _Inflated(io.RawIOBase):
    """A zlib stream within a file. It seeks forwards only."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._inflater, self._at = file, zlib.decompressobj(), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._at

    def seek(self, at: int, whence: int = 0) -> int:
        while self._at < at and self.read(min(at - self._at, BLOCK_BYTES)):
            pass
        return self._at

    def readinto(self, room: Any) -> int:
        data = b""
        while not data and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(io.DEFAULT_BUFFER_SIZE * 8)
            data = self._inflater.decompress(packed, len(room))
            if not packed:
                break
        room[: len(data)] = data
        self._at += len(data)
        return len(data)
