"""Labels from MOTChallenge rows, NUS/NTU key frames or a Prophesee array."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from snn_rpn.errors import naming
from snn_rpn.tables import Table, find_columns, whole_numbers
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import LABEL, Labels

MAX_LABELS = 10_000_000
ALIASES = {
    "frame": {"frame", "frameid", "framenumber", "frameno"},
    "t": {"t", "ts", "tus", "time", "timeus", "timestamp", "timestampus"},
    "track": {"id", "track", "trackid", "objectid"},
    "x": {"x", "left", "bbleft", "xlocation"},
    "y": {"y", "top", "bbtop", "ylocation"},
    "w": {"w", "width", "bbwidth", "xsize"},
    "h": {"h", "height", "bbheight", "ysize"},
    "conf": {"conf", "confidence"},
}
MOT_COLUMNS = ("frame", "track", "x", "y", "w", "h", "conf")
NUS_COLUMNS = ("t", "x", "y", "w", "h", "track")

Columns = dict[str, NDArray]


def read_labels(path: Path | str, frame_us: int | None = None, origin_us: int = 0) -> Labels:
    """In the order of their frames. Labels that carry times need the frame period, and the start of frame 1."""
    with naming(path), Path(path).open("rb") as file:
        if file.peek().startswith(np.lib.format.MAGIC_PREFIX):
            labels = _from_snapshots(_array_columns(Path(path)), _required(frame_us), origin_us)
        elif "frame" in (columns := _table_columns(Table(file, ALIASES))):
            labels = _from_mot(columns)
        else:
            labels = _from_key_frames(columns, _required(frame_us), origin_us)
    return labels[np.argsort(labels["frame"], kind="stable")]


def _required(frame_us: int | None) -> int:
    if frame_us is None:
        raise UserError("these labels carry times, not frame numbers; give the frame period with --frame-ms")
    return frame_us


def _table_columns(table: Table) -> Columns:
    if table.header:
        places = table.columns(required="xywh")
        if not places.keys() & {"frame", "t"}:
            raise UserError("there is no column for the frame or the time")
    elif table.first_row and len(table.first_row) < len(NUS_COLUMNS):
        raise UserError(f"a label needs six values, but the first row has {len(table.first_row)}")
    else:
        places = {role: place for place, role in enumerate(MOT_COLUMNS[: len(table.first_row) or None])}
    return _checked(table.read(places))


def _array_columns(path: Path) -> Columns:
    array = np.load(path, mmap_mode="r")
    names = array.dtype.names or ()
    return _checked({role: array[names[place]] for role, place in find_columns(names, ALIASES, "txywh").items()})


def _checked(columns: Columns) -> Columns:
    return {"track": np.full(len(columns["x"]), -1)} | columns


def _from_mot(columns: Columns) -> Labels:
    labels = _labels(whole_numbers(columns["frame"], "frame"), columns)
    labels["x"] -= 1
    labels["y"] -= 1
    labels["ignore"] = columns.get("conf", 1) == 0
    return labels


def _from_key_frames(columns: Columns, frame_us: int, origin_us: int) -> Labels:
    raise UserError("key frames are not read yet")


def _from_snapshots(columns: Columns, frame_us: int, origin_us: int) -> Labels:
    return _labels((columns["t"].astype(np.int64) - origin_us) // frame_us + 1, columns)


def _labels(frames: NDArray, columns: Columns) -> Labels:
    labels = np.zeros(len(frames), LABEL)
    labels["frame"] = frames
    for role in (*"xywh", "track"):
        labels[role] = columns[role]
    return labels
