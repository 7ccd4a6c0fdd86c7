"""Structured arrays, copied as opaque records: NumPy does that many times faster than field by field."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


def join_records(parts: Iterable[NDArray[np.void]], dtype: np.dtype) -> NDArray[np.void]:
    """A single part is not copied."""
    views = [_opaque(part) for part in parts] or [_opaque(np.empty(0, dtype))]
    return (views[0] if len(views) == 1 else np.concatenate(views)).view(dtype)


def select_records(records: NDArray[np.void], wanted: NDArray[np.bool_]) -> NDArray[np.void]:
    return _opaque(records)[wanted].view(records.dtype)


def _opaque(records: NDArray[np.void]) -> NDArray[np.void]:
    return records.view(f"V{records.itemsize}")
