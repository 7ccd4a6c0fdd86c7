"""HDF5, as eTraM, DSEC, MVSEC and Metavision lay it out."""

import math
from collections.abc import Iterator
from dataclasses import replace

import h5py
import hdf5plugin  # noqa: F401 (registers Blosc, which DSEC uses)
import numpy as np

from snn_rpn.events import whole_us
from snn_rpn.recordings.readers.arrays import source_of
from snn_rpn.recordings.readers.source import Request, Source
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Events

HDF5_ERRORS = (OSError, KeyError, RuntimeError, TypeError)


def read(request: Request) -> Source:
    try:
        file = request.resources.enter_context(h5py.File(request.seekable_path("HDF5"), locking=False))
        group = _events_group(request, file)
        arrays = {name: item for name, item in group.items() if isinstance(item, h5py.Dataset) and item.shape}
        source = source_of(request, "HDF5", arrays, [_scalar(group, side) for side in ("width", "height")])
        for name, array in arrays.items():
            if len(array) == source.length and not _is_stored(array):
                raise UserError(f"{name} claims {len(array):,} events, but the file does not hold them")
        chunks = _checked(_shifted(source.chunks, _offset_us(group)))
        return replace(source, chunks=chunks, pixels=source.pixels and _checked(source.pixels))
    except HDF5_ERRORS as error:
        raise UserError(f"the HDF5 file is cut short or damaged ({error})") from None


def _events_group(request: Request, file: h5py.File) -> h5py.Group:
    """The group named `events`, or that which holds a dataset so named, or else the root."""
    names: list[str] = []
    file.visit(names.append)
    found = [name for name in names if name.rpartition("/")[2] == "events"]
    if not found:
        return file
    if len(found) > 1:
        request.warn(f"there are {len(found)} sets of events; only {found[0]} is read")
    return file[found[0]] if isinstance(file[found[0]], h5py.Group) else file[found[0]].parent


def _scalar(group: h5py.Group, name: str) -> float | None:
    for holder in (group, group.file):
        if name in holder.attrs:
            return holder.attrs[name]
        if isinstance(item := holder.get(name), h5py.Dataset) and item.size == 1:
            return item[...].item()
    return None


def _offset_us(group: h5py.Group) -> int:
    stored = _scalar(group, "t_offset")
    offset = np.asarray(0 if stored is None else stored)
    if offset.size != 1 or offset.dtype.kind not in "iuf":
        raise UserError(f"t_offset must be a number of µs, not {str(offset)[:40]!r}")
    return whole_us(offset.item(), "t_offset")


def _is_stored(array: h5py.Dataset) -> bool:
    """HDF5 reads what was never written as zeros, so that a small file can claim any length."""
    if array.chunks:
        return array.id.get_num_chunks() * math.prod(array.chunks) >= array.size
    return array.is_virtual or array.id.get_storage_size() >= array.nbytes


def _shifted(chunks: Iterator[Events], offset_us: int) -> Iterator[Events]:
    for events in chunks:
        if offset_us:
            events["t"] += offset_us
        yield events


def _checked(chunks: Iterator[Events]) -> Iterator[Events]:
    try:
        yield from chunks
    except HDF5_ERRORS as error:
        raise UserError(f"the events cannot be read: the file is damaged, or needs an HDF5 plugin ({error})") from None
