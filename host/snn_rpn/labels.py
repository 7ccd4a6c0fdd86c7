"""Labels from MOTChallenge rows, NUS/NTU key frames or a Prophesee array."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.readers.npy_array import NpyArray
from snn_rpn.support.errors import naming
from snn_rpn.support.tables import (
    Table,
    find_columns,
    plain_heading,
    refuse_thousands_marks,
    require_numbers,
    role_of,
    whole_numbers,
)
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import LABEL, Events, Labels

MAX_LABELS = 10_000_000
MAX_PIXELS = 10**6
ALIASES = {
    "frame": {"frame", "frameid", "framenumber", "frameno"},
    "t": {"t", "ts", "tus", "time", "timeus", "timestamp", "timestampus"},
    "track": {"id", "track", "trackid", "tracknum", "objectid"},
    "x": {"x", "left", "bbleft", "xlocation"},
    "y": {"y", "top", "bbtop", "ylocation"},
    "w": {"w", "width", "bbwidth", "xsize"},
    "h": {"h", "height", "bbheight", "ysize"},
    "conf": {"conf", "confidence"},
}
TELLING_HEADINGS = {"our boxes": {"tus"}, "Prophesee": {"classid"}}
MOT_COLUMNS = ("frame", "track", "x", "y", "w", "h", "conf")
NUS_COLUMNS = ("t", "x", "y", "w", "h", "track")
NUS_WIDTH = 7  # with the class
LEAST_KEY_FRAME_US = 1000  # between key frames; frame numbers step by less

Columns = dict[str, NDArray]


def read_labels(path: Path | str, frame_us: int | None = None, origin_us: int | None = 0) -> Labels:
    """In the order of their frames. Labels that carry times need the frame period, and the start of frame 1."""
    with naming(path), Path(path).open("rb") as file:
        if file.peek().startswith(np.lib.format.MAGIC_PREFIX):
            columns, layouts = _checked(_array_columns(NpyArray(file))), {"Prophesee"}
        else:
            table = Table(file, ALIASES, "xywh")
            columns = _checked(_table_columns(table))
            layouts = {layout for heading in table.header if (layout := role_of(heading, TELLING_HEADINGS))}
        if "frame" in columns:
            labels = _from_frames(columns, first_pixel=0 if "our boxes" in layouts else 1)
        elif frame_us is None:
            raise UserError("these labels carry times, not frame numbers; give the frame period with --frame-ms")
        elif origin_us is None:
            raise UserError(
                "these labels carry times, but the boxes do not; give the start of frame 1 with --origin-us"
            )
        else:
            columns["t"] = whole_numbers(columns["t"], "the time in µs") - origin_us
            labels = (_from_snapshots if "Prophesee" in layouts else _from_key_frames)(columns, frame_us)
    return labels[np.argsort(labels["frame"], kind="stable")]


def during(labels: Labels, events: Events, frame_us: int, origin_us: int) -> Labels:
    """Those of the frames from the first event's to the last one's."""
    first, last = (events["t"][[0, -1]] - origin_us) // frame_us + 1
    return labels[(first <= labels["frame"]) & (labels["frame"] <= last)]


def _table_columns(table: Table) -> Columns:
    if table.header:
        places = table.columns()
        if "frame" not in places and not places.keys() >= {"t", "track"}:
            raise UserError("labels need a column for the frame, or columns for the time and the track")
        if "frame" not in places and re.search(r"[(\[] *(?!us|micro)\w", plain_heading(table.header[places["t"]])):
            raise UserError(f"the times of labels must be in µs, but their heading is {table.header[places['t']]!r}")
        return table.read(places)
    if 0 < table.width < len(NUS_COLUMNS):
        raise UserError(f"a label needs at least six values, but line {len(table.titles) + 1} has {table.width}")
    columns = table.read({role: place for place, role in enumerate(MOT_COLUMNS[: table.width or None])})
    if table.width == NUS_WIDTH and _are_times(columns["frame"], has_trailing_comma=not table.first_row[-1]):
        return dict(zip(NUS_COLUMNS, columns.values(), strict=False))
    return columns


def _are_times(values: NDArray, has_trailing_comma: bool) -> bool:
    """MOTChallenge rows may have seven values too."""
    steps = np.diff(np.unique(values))
    return bool(np.median(steps) >= LEAST_KEY_FRAME_US) if len(steps) else has_trailing_comma


def _array_columns(array: NpyArray) -> Columns:
    names = array.dtype.names or ()
    if len(array.shape) != 1 or not names:
        raise UserError("an array of labels must be structured, with the fields t, x, y, w and h")
    _check_count(array.shape[0])
    rows = array[0 : array.shape[0]]
    if len(rows) < array.shape[0]:
        raise UserError("the file is cut short")
    places = find_columns(names, ALIASES, "txywh")
    return {role: rows[names[place]] for role, place in places.items() if role not in ("frame", "conf")}


def _checked(columns: Columns) -> Columns:
    require_numbers(columns)
    for role in "xywh":
        columns[role] = values = columns[role].astype(float)
        is_right = (values >= (0 if role in "wh" else -MAX_PIXELS)) & (values <= MAX_PIXELS)
        if not is_right.all():
            raise UserError(f"label {is_right.argmin() + 1} has {role} = {values[is_right.argmin()]:g}")
    refuse_thousands_marks(np.concatenate([columns[role] for role in "xywh"]))
    return columns | {"track": whole_numbers(columns.get("track", np.full(len(columns["x"]), -1)), "the track")}


def _check_count(count: float) -> None:
    if not 0 <= count <= MAX_LABELS:
        raise UserError(f"this would make {count:,.0f} labels; the limit is {MAX_LABELS:,}")


def _from_frames(columns: Columns, first_pixel: int) -> Labels:
    labels = _labels(whole_numbers(columns["frame"], "the frame"), columns)
    if (labels["frame"] < 1).any():
        raise UserError(f"there is a label in frame {labels['frame'].min()}, but frames count from 1")
    labels["x"] -= first_pixel
    labels["y"] -= first_pixel
    labels["ignore"] = columns.get("conf", 1) == 0
    return labels


def _from_key_frames(columns: Columns, frame_us: int) -> Labels:
    """Each track, interpolated at the middle of every frame that it spans. Its x and y are the centre, from 1."""
    order = np.lexsort((columns["t"], columns["track"]))
    tracks = np.split(order, np.flatnonzero(np.diff(columns["track"][order])) + 1) if len(order) else []
    parts, count = [np.empty(0, LABEL)], 0
    for rows in tracks:
        in_frames = columns["t"][rows] / frame_us + 0.5  # whole at the middle of a frame
        first, last = max(np.ceil(in_frames[0]), 1), np.floor(in_frames[-1])
        _check_count(count := count + max(last - first + 1, 0))
        frames = np.arange(first, max(first, last + 1))
        x, y, w, h = (np.interp(frames, in_frames, columns[role][rows]) for role in "xywh")
        corners = {"x": x - 1 - w / 2, "y": y - 1 - h / 2, "w": w, "h": h, "track": columns["track"][rows[0]]}
        parts.append(_labels(frames, corners))
    return np.concatenate(parts)


def _from_snapshots(columns: Columns, frame_us: int) -> Labels:
    """Of the snapshots within a frame, that nearest its middle is taken."""
    times = np.unique(columns["t"])
    frames = times // frame_us + 1
    order = np.lexsort((np.abs(times - (frames - 0.5) * frame_us), frames))
    nearest = times[order][np.unique(frames[order], return_index=True)[1]]
    labels = _labels(frames[np.searchsorted(times, columns["t"])], columns)
    return labels[np.isin(columns["t"], nearest) & (columns["t"] >= 0)]


def _labels(frames: NDArray, columns: Columns) -> Labels:
    labels = np.zeros(len(frames), LABEL)
    labels["frame"] = frames
    for role in (*"xywh", "track"):
        labels[role] = columns[role]
    return labels
