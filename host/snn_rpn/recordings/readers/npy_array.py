"""Arrays that are read as streams: `np.load` would hold a whole array, and refuses one that is cut short."""

import math
import struct
import warnings
import zipfile
import zlib
from collections.abc import Callable
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.spec.errors import UserError

MAX_ROW_BYTES = 256
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, struct.error, OSError)


class StreamedArray:
    """`reopen` gives another stream of the numbers: each column of an array stored `by_column` needs its own."""

    def __init__(
        self, shape: tuple[int, ...], by_column: bool, dtype: np.dtype, reopen: Callable[[], IO[bytes]]
    ) -> None:
        self.shape, self.dtype = shape, dtype
        self._by_column, self._reopen = by_column, reopen
        self._streams: list[IO[bytes]] = []

    def __getitem__(self, rows: slice) -> NDArray:
        if self.dtype.hasobject or not 0 < self.dtype.itemsize <= MAX_ROW_BYTES:
            raise UserError("the array holds Python objects or long records, not numbers")
        count, width = rows.stop - rows.start, math.prod(self.shape[1:])
        self._streams = self._streams or [self._open_column(0)]
        if not self._by_column or width == 1:
            values = self._read(self._streams[0], count * width)
            return values[: len(values) // width * width].reshape(-1, *self.shape[1:])
        self._streams += [self._open_column(column) for column in range(len(self._streams), width)]
        columns = [self._read(stream, count) for stream in self._streams]
        return np.array([column[: len(columns[-1])] for column in columns]).T

    def _open_column(self, column: int) -> IO[bytes]:
        try:
            stream = self._reopen()
            if column and not stream.seekable():
                raise UserError("the array is stored by column, so the cut has taken a part of every event")
            if column:
                stream.seek(self._streams[0].tell() + column * self.shape[0] * self.dtype.itemsize)
        except ZIP_ERRORS as error:
            raise UserError(f"the file is damaged ({error})") from None
        return stream

    def _read(self, stream: IO[bytes], count: int) -> NDArray:
        try:
            data = stream.read(count * self.dtype.itemsize)
        except ZIP_ERRORS as error:
            raise UserError(f"the file is damaged ({error})") from None
        return np.frombuffer(data, self.dtype, len(data) // self.dtype.itemsize)


class NpyArray(StreamedArray):
    """`stream` is at the start of the header. `reopen` gives another on the same bytes."""

    def __init__(self, stream: IO[bytes], reopen: Callable[[], IO[bytes]] | None = None) -> None:
        try:
            is_old = np.lib.format.read_magic(stream) == (1, 0)
            read_header = np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0
            with warnings.catch_warnings(action="ignore"):
                shape, by_column, dtype = read_header(stream)
        except (ValueError, TypeError, SyntaxError, TokenError) as error:
            raise UserError(f"the NumPy header is damaged ({str(error).splitlines()[0][:100]})") from None
        super().__init__(shape, by_column and bool(reopen), dtype, reopen or (lambda: stream))
        self._streams.append(stream)
