"""Tells recordings from the labels, boxes and notes that lie beside them."""

import logging
from collections.abc import Iterable
from pathlib import Path

from snn_rpn.events import ALIASES
from snn_rpn.recordings.readers.columns import USUAL_ORDERS, are_of_boxes
from snn_rpn.recordings.readers.npy_array import NpyArray
from snn_rpn.support.tables import Table, role_of
from snn_rpn.support.text_input import PACKED_SUFFIXES, whole_lines
from snn_rpn_model.spec.errors import UserError

BINARY_SUFFIXES = {
    *(".aedat", ".aedat2", ".aedat3", ".aedat4", ".bag", ".bin", ".dat", ".db3", ".es"),
    *(".h5", ".hdf5", ".mat", ".mcap", ".npz", ".parquet", ".raw"),
}
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", *PACKED_SUFFIXES}
MOST_NAMED = 5

log = logging.getLogger(__name__)


def recordings_in(paths: Iterable[Path]) -> list[Path]:
    """Each folder gives way to the recordings in it, at any depth."""
    return [found for path in paths for found in (_search(path) if path.is_dir() else [path])]


def is_table_of_events(path: Path) -> bool:
    """By its header, even if that is not wholly understood, or else by its width."""
    try:
        with path.open("rb") as file:
            table = Table(whole_lines(file), ALIASES, "txy")
    except UserError:
        return False
    roles = {role_of(heading, ALIASES) for heading in table.header}
    has_shape = roles >= set("txy") or len(table.unnamed_columns) in USUAL_ORDERS
    return has_shape and not are_of_boxes(table.header)


def _search(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not _is_hidden(path.relative_to(folder)))
    found = list(filter(_is_recording, files))
    if not found:
        raise UserError(f"{folder} holds no recording")
    if others := [str(path.relative_to(folder)) for path in sorted(set(files) - set(found))]:
        more = f" and {len(others) - MOST_NAMED:,} more" if len(others) > MOST_NAMED else ""
        log.warning("%s: not taken for recordings: %s%s", folder, ", ".join(others[:MOST_NAMED]), more)
    return found


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _is_recording(path: Path) -> bool:
    """One that is damaged counts, so that its fault is reported."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".npy":
            with path.open("rb") as file:
                return not are_of_boxes(NpyArray(file).dtype.names or ())
        return suffix in BINARY_SUFFIXES or (suffix in TABLE_SUFFIXES and is_table_of_events(path))
    except (UserError, OSError):
        return True
