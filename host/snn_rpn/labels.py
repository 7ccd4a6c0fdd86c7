"""Labels from MOTChallenge rows, NUS/NTU key frames or a Prophesee array."""

import itertools
import logging
import re
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.readers.npy_array import NpyArray
from snn_rpn.support.by_frame import BLOCK_ROWS, ByFrame
from snn_rpn.support.errors import naming
from snn_rpn.support.rectangles import (
    CONF_HEADINGS,
    FRAME_HEADINGS,
    ID_HEADINGS,
    SIDE_ALIASES,
    first_pixel,
    without_thousands_marks,
)
from snn_rpn.support.tables import Table, find_columns, plain_heading, require_numbers, role_of, whole_numbers
from snn_rpn.support.text_input import whole_lines
from snn_rpn_model.records import join_records
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import LABEL, Events, Labels

MAX_LABELS = 10_000_000
MAX_PIXELS = 10**6
NUS_HEADINGS = {"x": "xlocation", "y": "ylocation", "w": "xsize", "h": "ysize"}
ALIASES = {
    "frame": FRAME_HEADINGS,
    "t": {"t", "ts", "tus", "time", "timeus", "timestamp", "timestampus"},
    "track": ID_HEADINGS,
    **{role: {*words, NUS_HEADINGS[role]} for role, words in SIDE_ALIASES.items()},
    "conf": CONF_HEADINGS,
}
TELLING_HEADINGS = {"snapshots": {"classid"}}
MOT_COLUMNS = ("frame", "track", "x", "y", "w", "h", "conf")
NUS_COLUMNS = ("t", "x", "y", "w", "h", "track")
NUS_WIDTH = 7  # with the class
# Without a header: frame numbers step by less than the first, and key frames by at least the second.
MOST_FRAME_STEP, LEAST_KEY_FRAME_US = 1000, 10_000
MOST_LONE_FRAME = 1_000_000  # nine hours, where there is no step to go by
ROW = np.dtype([*LABEL.descr, ("t", "<i8")])

Columns = dict[str, NDArray]
Rows = NDArray[np.void]

log = logging.getLogger(__name__)


def read_labels(path: Path | str, frame_us: int | None = None, origin_us: int | None = 0) -> Labels:
    """In the order of their frames. Labels that carry times need the frame period, and the start of frame 1."""
    labels = join_records(read_label_blocks(path, frame_us, origin_us), LABEL)
    return labels[np.argsort(labels["frame"], kind="stable")]


def read_label_blocks(path: Path | str, frame_us: int | None, origin_us: int | None) -> Iterator[Labels]:
    """The same, in any order."""
    with naming(path), Path(path).open("rb") as file:
        layout, columns, offset = _open(file)
        rows = without_thousands_marks(_rows(columns))
        if layout == "frames":
            yield from (_from_frames(block, offset) for block in rows)
        elif frame_us is None:
            raise UserError("these labels carry times, not frame numbers; give the frame period with --frame-ms")
        elif origin_us is None:
            raise UserError(
                "these labels carry times, but the boxes do not; give the start of frame 1 with --origin-us"
            )
        else:
            convert = _from_snapshots if layout == "snapshots" else _from_key_frames
            yield from convert(_from_origin(rows, origin_us, frame_us, path), frame_us)


def during(labels: Labels, events: Events, frame_us: int, origin_us: int) -> Labels:
    """Those of the frames from the first event's to the last one's."""
    first, last = (events["t"][[0, -1]] - origin_us) // frame_us + 1
    return labels[(first <= labels["frame"]) & (labels["frame"] <= last)]


def _open(file: BufferedReader) -> tuple[str, Iterator[Columns], int]:
    """Whether the rows are frames, snapshots or key frames; their columns, in blocks; and the first pixel."""
    if file.peek().startswith(np.lib.format.MAGIC_PREFIX):
        return "snapshots", _array_columns(NpyArray(file)), 0
    table = Table(whole_lines(file), ALIASES, "xywh")
    if not table.header:
        return *_unnamed_columns(table), first_pixel(table.header)
    places = table.columns()
    blocks = (dict(zip(places, block, strict=True)) for block in table.blocks(list(places.values())))
    if "frame" in places:
        return "frames", blocks, first_pixel(table.header)
    if not places.keys() >= {"t", "track"}:
        among = f"among {', '.join(table.header)[:200]!r}"
        raise UserError(f"labels need a column for the frame, or columns for the time and the track, {among}")
    if re.search(r"[(\[] *(?!us|micro)\w", plain_heading(table.header[places["t"]])):
        raise UserError(f"the times of labels must be in µs, but their heading is {table.header[places['t']]!r}")
    has_class = any(role_of(heading, TELLING_HEADINGS) for heading in table.header)
    return "snapshots" if has_class else "key frames", blocks, 0


def _unnamed_columns(table: Table) -> tuple[str, Iterator[Columns]]:
    places = table.unnamed_columns
    if not places:
        return "frames", iter([])
    if len(places) < len(NUS_COLUMNS):
        raise UserError(f"a label needs at least six values, but line {len(table.titles) + 1} has {len(places)}")
    table.warn_of_title()
    blocks = table.blocks(places[: len(MOT_COLUMNS)])
    first = next(blocks)
    are_times = len(places) <= NUS_WIDTH and _are_times(first[0], has_trailing_comma=not table.first_row[-1])
    layout, roles = ("key frames", NUS_COLUMNS) if are_times else ("frames", MOT_COLUMNS)
    return layout, (dict(zip(roles, block, strict=False)) for block in itertools.chain([first], blocks))


def _are_times(values: NDArray, has_trailing_comma: bool) -> bool:
    """MOTChallenge rows may have six or seven values too. NUS/NTU's own end with a comma."""
    steps = np.diff(np.unique(values))
    if not len(steps):
        if has_trailing_comma or values[0] < MOST_LONE_FRAME:
            return has_trailing_comma
    elif (step := np.median(steps)) < MOST_FRAME_STEP:
        return False
    elif has_trailing_comma or step >= LEAST_KEY_FRAME_US:
        return True
    raise UserError(
        "the first column may hold frame numbers or times; add a header, "
        "either frame,id,left,top,w,h,conf or t_us,x,y,w,h,track,class"
    )


def _array_columns(array: NpyArray) -> Iterator[Columns]:
    names = array.dtype.names or ()
    if len(array.shape) != 1 or not names:
        raise UserError("an array of labels must be structured, with the fields t, x, y, w and h")
    _check_count(count := array.shape[0])
    places = find_columns(names, ALIASES, "txywh")
    for start in range(0, count, BLOCK_ROWS):
        stop = min(start + BLOCK_ROWS, count)
        if len(rows := array[start:stop]) < stop - start:
            raise UserError("the file is cut short")
        yield {role: rows[names[place]] for role, place in places.items() if role not in ("frame", "conf")}


def _rows(blocks: Iterator[Columns]) -> Iterator[Rows]:
    count = 0
    for columns in blocks:
        require_numbers(columns)
        rows = np.zeros(len(columns["x"]), ROW)
        for role in "xywh":
            rows[role] = values = columns[role].astype(float)
            is_right = (values >= (0 if role in "wh" else -MAX_PIXELS)) & (values <= MAX_PIXELS)
            if not is_right.all():
                raise UserError(f"label {count + is_right.argmin() + 1} has {role} = {values[is_right.argmin()]:g}")
        rows["track"] = whole_numbers(columns["track"], "the track") if "track" in columns else -1
        if "frame" in columns:
            rows["frame"], rows["ignore"] = whole_numbers(columns["frame"], "the frame"), columns.get("conf", 1) == 0
        else:
            rows["t"] = whole_numbers(columns["t"], "the time in µs")
        count += len(rows)
        yield rows


def _check_count(count: float) -> None:
    if not 0 <= count <= MAX_LABELS:
        raise UserError(f"this would make {count:,.0f} labels; the limit is {MAX_LABELS:,}")


def _from_frames(rows: Rows, first_pixel: int) -> Labels:
    labels = _labels(rows["frame"], rows)
    if (labels["frame"] < 1).any():
        raise UserError(f"there is a label in frame {labels['frame'].min()}, but frames count from 1")
    labels["x"] -= first_pixel
    labels["y"] -= first_pixel
    labels["ignore"] = rows["ignore"]
    return labels


def _from_origin(blocks: Iterator[Rows], origin_us: int, frame_us: int, path: Path | str) -> Iterator[Rows]:
    """With times from the start of frame 1, and their frames. Labels well before it are on another clock."""
    early = count = 0
    for rows in blocks:
        rows["t"] -= origin_us
        rows["frame"] = rows["t"] // frame_us + 1
        early, count = early + int((rows["frame"] < 0).sum()), count + len(rows)
        yield rows
    if early:
        log.warning(
            f"{path}: {'all' if early == count else f'{early:,} of the'} {count:,} labels come before frame 1, which "
            f"starts at {origin_us} µs, and overlap no events. If Metavision made them, their clock starts at 0: "
            "read the recording with --metavision-clock"
        )


def _from_key_frames(blocks: Iterator[Rows], frame_us: int) -> Iterator[Labels]:
    """Each track, interpolated at the middle of every frame that it spans. Its x and y are the centre, from 1."""
    count = 0
    for block in ByFrame(map(_keyed_by_track, blocks), ROW):
        block = block[np.lexsort((block["t"], block["track"]))]
        for rows in np.split(block, np.flatnonzero(np.diff(block["track"])) + 1):
            in_frames = rows["t"] / frame_us + 0.5  # whole at the middle of a frame
            first, last = max(np.ceil(in_frames[0]), 1), np.floor(in_frames[-1])
            _check_count(count := count + max(last - first + 1, 0))
            frames = np.arange(first, max(first, last + 1))
            x, y, w, h = (np.interp(frames, in_frames, rows[role]) for role in "xywh")
            yield _labels(frames, {"x": x - 1 - w / 2, "y": y - 1 - h / 2, "w": w, "h": h, "track": rows["track"][0]})


def _keyed_by_track(rows: Rows) -> Rows:
    """So that `ByFrame` gives whole tracks."""
    rows["frame"] = rows["track"]
    return rows


def _from_snapshots(blocks: Iterator[Rows], frame_us: int) -> Iterator[Labels]:
    """Of the snapshots within a frame, that nearest its middle is taken."""
    for rows in ByFrame(blocks, ROW).part(1, np.inf):
        times = np.unique(rows["t"])
        frames = times // frame_us + 1
        order = np.lexsort((np.abs(times - (frames - 0.5) * frame_us), frames))
        nearest = times[order][np.unique(frames[order], return_index=True)[1]]
        yield _labels(rows["frame"], rows)[np.isin(rows["t"], nearest)]


def _labels(frames: NDArray, columns: Columns | Rows) -> Labels:
    labels = np.zeros(len(frames), LABEL)
    labels["frame"] = frames
    for role in (*"xywh", "track"):
        labels[role] = columns[role]
    return labels
