"""HDF5, with the events in any group: as eTraM, DSEC, MVSEC, M3ED, Metavision and MATLAB 7.3 lay them out."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import h5py
import hdf5plugin  # noqa: F401 (registers Blosc, which DSEC uses)
import numpy as np
from numpy.typing import NDArray

from snn_rpn.events import whole_us
from snn_rpn.recordings.readers import metavision
from snn_rpn.recordings.readers.arrays import MAX_COLUMNS, StoredArray, source_of
from snn_rpn.recordings.readers.groups import events_group
from snn_rpn.recordings.readers.source import Request, Source
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Events

HDF5_ERRORS = (OSError, KeyError, RuntimeError, TypeError, ValueError)


def read(request: Request) -> Source:
    try:
        file = request.resources.enter_context(_open(request))
        events = metavision.events_of(file)
        source = _read_groups(request, file) if events is None else _read_metavision(request, events)
        return replace(source, chunks=_checked(source.chunks), pixels=source.pixels and _checked(source.pixels))
    except UserError:
        raise
    except HDF5_ERRORS as error:
        raise UserError(f"the HDF5 file is cut short or damaged ({error})") from None


def _open(request: Request) -> h5py.File:
    """HDF5 shares a file that this process has open, but only on the same terms. Another process may hold its lock."""
    path = request.seekable_path("HDF5")
    for locking in (None, False):
        with suppress(OSError):
            return h5py.File(path, locking=locking)
    return h5py.File(request.file)


def _read_metavision(request: Request, events: h5py.Dataset) -> Source:
    chunks = _shifted(metavision.chunks(request, events), -metavision.time_shift_us(events.file))
    source = Source("Metavision HDF5", chunks, metavision.stated_size(events.file), len(events))
    _require_stored(events)
    return source


def _read_groups(request: Request, file: h5py.File) -> Source:
    datasets: dict[str, h5py.Dataset] = {}

    def note(name: str | bytes) -> None:
        item = file.get(name)
        if isinstance(item, h5py.Dataset) and item.shape and (item.ndim == 1 or min(item.shape[:2]) <= MAX_COLUMNS):
            datasets[str(name)] = item

    file.visit_links(note)
    found = events_group(request, {name: _upright(dataset) for name, dataset in datasets.items()})
    group = file[found.path or "/"]
    source = source_of(request, "HDF5", found.arrays, [_scalar(group, side) for side in ("width", "height")])
    for array in found.arrays.values():
        if array.shape[0] == source.length:
            _require_stored(array.dataset if isinstance(array, _Transposed) else array)
    size = source.size or metavision.stated_size(file)
    return replace(source, chunks=_shifted(source.chunks, _offset_us(group)), size=size, camera=found.camera)


@dataclass(frozen=True)
class _Transposed:
    dataset: h5py.Dataset
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, rows: slice) -> NDArray:
        return self.dataset[:, rows].T


def _upright(dataset: h5py.Dataset) -> StoredArray:
    """With a row for each event. MATLAB stores a column for each."""
    is_wide = dataset.ndim == 2 and (dataset.shape[0] <= MAX_COLUMNS < dataset.shape[1])
    return _Transposed(dataset, dataset.shape[::-1], dataset.dtype) if is_wide else dataset


def _scalar(group: h5py.Group, name: str) -> float | None:
    """From the group, or else from the nearest above it."""
    if name in group.attrs:
        return group.attrs[name]
    if isinstance(item := group.get(name), h5py.Dataset) and item.size == 1:
        return item[...].item()
    return None if group.name == "/" else _scalar(group.parent, name)


def _offset_us(group: h5py.Group) -> int:
    stored = _scalar(group, "t_offset")
    offset = np.asarray(0 if stored is None else stored)
    if offset.size != 1 or offset.dtype.kind not in "iuf":
        raise UserError(f"t_offset must be a number of µs, not {str(offset)[:40]!r}")
    return whole_us(offset.item(), "t_offset")


def _require_stored(array: h5py.Dataset) -> None:
    """HDF5 reads what was never written as zeros, so that a small file can claim any length."""
    if array.chunks:
        is_stored = array.id.get_num_chunks() * math.prod(array.chunks) >= array.size
    else:
        is_stored = array.is_virtual or array.id.get_storage_size() >= array.nbytes
    if not is_stored:
        raise UserError(f"{array.name[:80]!r} claims {max(array.shape):,} events, but the file does not hold them")


def _shifted(chunks: Iterator[Events], offset_us: int) -> Iterator[Events]:
    for events in chunks:
        if offset_us:
            events["t"] += offset_us
        yield events


def _checked(chunks: Iterator[Events]) -> Iterator[Events]:
    try:
        yield from chunks
    except UserError:
        raise
    except HDF5_ERRORS as error:
        raise UserError(f"the events cannot be read: the file is damaged, or needs an HDF5 plugin ({error})") from None
