"""Boxes as CSV, MOTChallenge text or JSON Lines."""

import io
import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from snn_rpn.support.errors import naming
from snn_rpn.support.rectangles import FRAME_HEADINGS, ID_HEADINGS, SIDE_ALIASES, first_pixel, without_thousands_marks
from snn_rpn.support.tables import Table, whole_numbers
from snn_rpn.support.text_input import whole_lines
from snn_rpn_model.records import join_records
from snn_rpn_model.spec.clustering import NO_ID
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import BOX, BOX_FIELDS, Boxes

FIELDS = BOX.names or ()
ALIASES = {name: {name.replace("_", "")} for name in FIELDS} | SIDE_ALIASES
ALIASES |= {"frame": FRAME_HEADINGS, "id": ID_HEADINGS}
FRACTIONAL_BOX = np.dtype([(name, float if name in tuple("xywh") else BOX[name]) for name in FIELDS])
MAX_PIXELS = 2**30
REQUIRED = ("frame", *"xywh")
MOT_PLACES = {"frame": 0} | {field.name: field.mot_column for field in BOX_FIELDS if field.mot_column is not None}
MOT_OFFSETS = {"frame": 0} | {field.name: field.mot_offset for field in BOX_FIELDS}
MOT_WIDTHS = (9, 10)
MOT_UNUSED = -1
MOT_CLASS_PLACE = 7  # unused in our files; where it is not, the columns after it hold no velocity
VELOCITY = ("vx", "vy")
JSON_START = r"[\s\[]*\{"  # of an array too, which then gets the message for JSON
# How a file of ours starts, in each format. It is empty if it has no header and no boxes.
OUR_START = rb'frame,t_us,x,y,w,h,score|\{"frame": \d+, "t_us": |\d+,(-?\d+,){5}[01]\.\d\d?,-1,[-\d.]+,[-\d.]+\n|\Z'

Columns = dict[str, NDArray]


def read_boxes(path: Path | str, fractions: bool = False) -> Boxes:
    """From any of the three formats. Only `frame`, `x`, `y`, `w` and `h` must be there.

    With `fractions` those four are floats, as other trackers write them.
    """
    dtype = FRACTIONAL_BOX if fractions else BOX
    return join_records(read_box_blocks(path, dtype), dtype)


def read_box_blocks(path: Path | str, dtype: np.dtype) -> Iterator[Boxes]:
    with naming(path), Path(path).open("rb") as file:
        yield from without_thousands_marks(stream_boxes(file, dtype))


def is_as_we_write(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(OUR_START, file.peek()))


def stream_boxes(stream: io.BufferedReader, dtype: np.dtype = BOX, may_be_cut: bool = False) -> Iterator[Boxes]:
    """The fields of `dtype`, in blocks, as they arrive. With `may_be_cut`, a broken last line is left out."""
    texts = whole_lines(stream)
    start = next(texts, "")
    blocks = _json_blocks if re.match(JSON_START, start) else _table_blocks
    for columns in blocks(itertools.chain([start], texts), dtype.names or (), may_be_cut):
        boxes = np.zeros(len(columns["frame"]), dtype)
        boxes["id"] = NO_ID
        for name, values in columns.items():
            boxes[name] = whole_numbers(values, name, dtype[name]) if dtype[name].kind == "i" else values
        if (boxes["w"] < 0).any() or (boxes["h"] < 0).any():
            raise UserError("a box has a negative width or height")
        if any((np.abs(boxes[name]) >= MAX_PIXELS).any() for name in "xywh"):
            raise UserError(f"a box's x, y, w or h is beyond {MAX_PIXELS:,} pixels")
        yield boxes


def _table_blocks(texts: Iterator[str], wanted: Sequence[str], may_be_cut: bool) -> Iterator[Columns]:
    table = Table(texts, ALIASES, REQUIRED)
    unnamed, offset = table.unnamed_columns, first_pixel(table.header)
    if table.header:
        places = table.columns()
    elif table.first_row and len(unnamed) not in MOT_WIDTHS:
        raise UserError(f"there is no header, such as {','.join(FIELDS)}, and these are not MOTChallenge rows")
    else:
        table.warn_of_title()
        mot_places = MOT_PLACES | {"class": MOT_CLASS_PLACE}
        places = {name: unnamed[place] for name, place in mot_places.items() if place < len(unnamed)}
    places = {name: place for name, place in places.items() if name in wanted or (name == "class" and "vx" in wanted)}
    for block in table.blocks(list(places.values()), may_be_cut) if table.first_row else ():
        columns = dict(zip(places, block, strict=True))
        columns = _from_mot(columns) if "class" in columns else columns
        yield {name: values - MOT_OFFSETS[name] for name, values in columns.items()} if offset else columns


def _from_mot(columns: Columns) -> Columns:
    vx, vy = columns.pop("vx"), columns.pop("vy", None)
    is_ours = columns.pop("class") == MOT_UNUSED
    if vy is not None:
        is_given = is_ours & ((vx != MOT_UNUSED) | (vy != MOT_UNUSED))
        columns |= {"vx": np.where(is_given, vx, 0), "vy": np.where(is_given, vy, 0)}
    return columns


def _json_blocks(texts: Iterator[str], wanted: Sequence[str], may_be_cut: bool) -> Iterator[Columns]:
    """The first box shows which of the optional fields they all have."""
    names: list[str] = []
    first_number = 1
    for text in texts:
        lines = text.removesuffix("\n").split("\n")
        if may_be_cut and not text.endswith(("\n", "}")):
            return
        if filled := list(filter(str.strip, lines)):
            names = names or [name for name in wanted if name in REQUIRED or f'"{name}"' in filled[0]]
            if (rows := _json_rows(filled, names)) is None:
                index = next(n for n, line in enumerate(lines) if line.strip() and _json_rows([line], names) is None)
                wanted = f"one JSON object with numbers for {', '.join(names)}"
                raise UserError(f"line {first_number + index} is not {wanted}: {lines[index].strip()[:60]!r}")
            yield dict(zip(names, rows.T, strict=True))
        first_number += len(lines)


def _json_rows(lines: list[str], names: list[str]) -> NDArray | None:
    """None if any line is at fault. One call for them all takes half the time."""
    with suppress(ValueError, KeyError, TypeError, OverflowError, RecursionError):
        rows = np.array(list(map(itemgetter(*names), json.loads(f"[{','.join(lines)}]"))), float)
        if rows.shape == (len(lines), len(names)) and np.isfinite(rows).all():
            return rows
    return None


def _csv_line(box: dict[str, float]) -> str:
    return ",".join(map(str, box.values()))


def _mot_line(box: dict[str, float]) -> str:
    columns = [str(MOT_UNUSED)] * max(MOT_WIDTHS)
    for name, place in MOT_PLACES.items():
        if name not in VELOCITY or box["id"] != NO_ID:
            columns[place] = str(box[name] + MOT_OFFSETS[name])
    return ",".join(columns)


LINE_FORMATS: dict[str, Callable[[dict[str, float]], str]] = {"csv": _csv_line, "mot": _mot_line, "jsonl": json.dumps}


class BoxWriter:
    """Flushes after each call, so that the reader of a pipe has a frame's boxes when the frame closes."""

    def __init__(self, file: TextIO, box_format: str = "csv") -> None:
        if box_format not in LINE_FORMATS:
            raise UserError(f"the format {box_format!r} is not one of {', '.join(LINE_FORMATS)}")
        self._file = file
        self._line = LINE_FORMATS[box_format]
        self._header = ",".join(FIELDS) + "\n" if box_format == "csv" else ""

    def write(self, boxes: Boxes) -> None:
        lines = (self._line(dict(zip(FIELDS, box, strict=True))) + "\n" for box in boxes.tolist())
        self._file.write(self._header + "".join(lines))
        self._file.flush()
        self._header = ""
