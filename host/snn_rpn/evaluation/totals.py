"""Sums by key, in memory that follows the keys, however many values are added."""

import numpy as np
from numpy.typing import NDArray

LEAST_MERGED = 1 << 16


class Totals:
    def __init__(self) -> None:
        self._parts = [(np.empty(0, np.int64), np.empty(0))]  # the first is merged
        self._waiting = 0

    def add(self, keys: NDArray, values: NDArray | None = None) -> None:
        """Without values, it counts."""
        self._parts.append((keys, np.ones(len(keys)) if values is None else values))
        self._waiting += len(keys)
        if self._waiting > max(len(self._parts[0][0]) // 2, LEAST_MERGED):
            self.merged()

    def merged(self) -> tuple[NDArray, NDArray]:
        """The keys in order, and their sums."""
        if self._waiting:
            keys, values = map(np.concatenate, zip(*self._parts, strict=True))
            self._parts.clear()
            order = np.argsort(keys, kind="stable")
            keys = keys[order]
            starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
            self._parts, self._waiting = [(keys[starts], np.add.reduceat(values[order], starts))], 0
        return self._parts[0]
