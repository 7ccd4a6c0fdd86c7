"""The HDF5 files of Prophesee's Metavision. No plugin is needed."""

import re
from collections.abc import Iterator

import h5py
import numpy as np

from snn_rpn.events import from_columns, whole_us
from snn_rpn.recordings.readers import ecf
from snn_rpn.recordings.readers.packets import DAMAGE, DamageError, counting_drops, in_chunks
from snn_rpn.recordings.readers.source import CHUNK_EVENTS, Request
from snn_rpn.support.tables import require_numbers
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Events

FIELDS = {"x", "y", "p", "t"}


def events_of(file: h5py.File) -> h5py.Dataset | None:
    """None if the file is not Metavision's."""
    events = file.get("CD/events")
    is_table = isinstance(events, h5py.Dataset) and events.ndim == 1
    return events if is_table and set(events.dtype.names or ()) == FIELDS else None


def stated_size(file: h5py.File) -> tuple[int, int] | None:
    sides = re.fullmatch(r"(-?\d{1,30})x(-?\d{1,30})", _text(file, "geometry"))
    return (int(sides[1]), int(sides[2])) if sides else None


def time_shift_us(file: h5py.File) -> int:
    """What Metavision's reader takes off each time."""
    shift = _text(file, "time_shift") or "0"
    if not re.fullmatch(r"-?\d{1,30}", shift):
        raise UserError(f"time_shift must be a number of µs, not {shift[:40]!r}")
    return whole_us(max(int(shift), 0), "time_shift")


def chunks(request: Request, events: h5py.Dataset) -> Iterator[Events]:
    layout = events.id.get_create_plist()
    filters = [layout.get_filter(index)[0] for index in range(layout.get_nfilters())]
    if filters != [ecf.FILTER]:
        return (_converted(events[start : start + CHUNK_EVENTS]) for start in range(0, len(events), CHUNK_EVENTS))
    if events.chunks[0] > ecf.MAX_EVENTS:
        raise UserError(f"a chunk claims {events.chunks[0]:,} events; the limit is {ecf.MAX_EVENTS:,}")
    return in_chunks(_unpacked(request, events))


def _unpacked(request: Request, events: h5py.Dataset) -> Iterator[Events]:
    length, step, room = len(events), events.chunks[0], bytearray(ecf.MAX_BYTES)
    with counting_drops(request, "chunks of events") as dropped:
        for start in range(0, length, step):
            try:
                is_plain, data = events.id.read_direct_chunk((start,), out=room)
                if is_plain and len(data) != step * events.dtype.itemsize:
                    raise DamageError
                chunk = _converted(np.frombuffer(data, events.dtype)) if is_plain else ecf.decode(bytes(data))
                yield chunk[: length - start]
            except (*DAMAGE, ValueError):  # the last for a chunk that outgrows its room
                dropped.count += 1


def _converted(rows: np.ndarray) -> Events:
    columns = {name: rows[name] for name in FIELDS}
    require_numbers(columns)
    return from_columns(columns, "us")


def _text(file: h5py.File, name: str) -> str:
    value = file.attrs.get(name, "")
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
