"""Rows that come in any order, and are wanted a few frames at a time, in memory that does not grow with them."""

import weakref
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import pairwise
from tempfile import TemporaryFile
from typing import IO, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.records import join_records

RUN_ROWS = 1 << 17  # sorted at a time
HELD_ROWS = 1 << 19  # any more wait in a temporary file
BLOCK_ROWS = 1 << 16

Rows = NDArray[np.void]


class _Stored:
    """Rows at the end of a file, which are sliced as an array is."""

    def __init__(self, file: IO[bytes], rows: Rows) -> None:
        self._file, self._dtype, self._offset = file, rows.dtype, file.tell()
        file.write(rows.view(np.uint8).data)

    def __getitem__(self, rows: slice) -> Rows:
        self._file.seek(self._offset + rows.start * self._dtype.itemsize)
        return np.frombuffer(self._file.read((rows.stop - rows.start) * self._dtype.itemsize), self._dtype)


class _Run(NamedTuple):
    frames: NDArray  # each once, in order
    starts: NDArray  # of each frame's rows, and then the end
    rows: Rows | _Stored


class ByFrame:
    """`frames` are those that have rows, in order, and `counts` says how many. A frame's rows keep their order."""

    _whole: "ByFrame"

    def __init__(self, blocks: Iterable[Rows], dtype: np.dtype) -> None:
        self.dtype = dtype
        self._runs: list[_Run] = []
        file, held = None, 0
        for rows in _batches(blocks, dtype):
            rows = _in_order(rows)
            starts = np.append(np.flatnonzero(np.append(True, np.diff(rows["frame"]))), len(rows))
            if held >= HELD_ROWS and not file:
                file = TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, file.close)
            self._runs.append(_Run(rows["frame"][starts[:-1]], starts, _Stored(file, rows) if file else rows))
            held += len(rows)
        self.frames = np.unique(np.concatenate([np.empty(0, np.int64), *(run.frames for run in self._runs)]))
        self.counts = np.zeros(len(self.frames), np.int64)
        for run in self._runs:
            self.counts[self.frames.searchsorted(run.frames)] += np.diff(run.starts)

    @classmethod
    def of(cls, rows: Rows | Self) -> Self:
        return cls([rows], rows.dtype) if isinstance(rows, np.ndarray) else rows

    def __len__(self) -> int:
        return int(self.counts.sum())

    def __iter__(self) -> Iterator[Rows]:
        """All the rows, in blocks of whole frames."""
        for first, last in spans(self.frames, self.counts, BLOCK_ROWS):
            yield self.between(first, last)

    def between(self, first: int, last: int) -> Rows:
        """Both ends included. It may not be written to."""
        parts = []
        if len(self.frames):
            first, last = max(first, self.frames[0]), min(last, self.frames[-1])
            for frames, starts, rows in self._runs:
                if first <= min(last, frames[-1]) and last >= frames[0]:
                    parts.append(rows[starts[frames.searchsorted(first)] : starts[frames.searchsorted(last, "right")]])
        return _in_order(join_records(parts, self.dtype))

    def part(self, first: float, last: float) -> Self:
        part, wanted = copy(self), (first <= self.frames) & (self.frames <= last)
        part.frames, part.counts = self.frames[wanted], self.counts[wanted]
        part._whole = self  # which keeps the file open
        return part


def spans(frames: NDArray, work: NDArray, most: int) -> Iterator[tuple[int, int]]:
    """The first and last frame of each block, which has `most` work beyond that of one frame."""
    starts = np.unique(np.cumsum(work) // most, return_index=True)[1]
    return ((frames[start], frames[stop - 1]) for start, stop in pairwise([*starts, len(frames)]))


def _batches(blocks: Iterable[Rows], dtype: np.dtype) -> Iterator[Rows]:
    parts, count = [], 0
    for block in blocks:
        parts.append(block)
        if (count := count + len(block)) >= RUN_ROWS:
            yield join_records(parts, dtype)
            parts, count = [], 0
    if count:
        yield join_records(parts, dtype)


def _in_order(rows: Rows) -> Rows:
    frames = rows["frame"]
    return rows if (frames[1:] >= frames[:-1]).all() else rows.take(np.argsort(frames, kind="stable"))
