"""Boxes as CSV, MOTChallenge text or JSON Lines."""

import io
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from snn_rpn.support.errors import naming
from snn_rpn.support.tables import Table, whole_numbers
from snn_rpn_model.spec.clustering import NO_ID
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import BOX, BOX_FIELDS, Boxes

FIELDS = BOX.names or ()
ALIASES = {name: {name.replace("_", "")} for name in FIELDS}
REQUIRED = ("frame", *"xywh")
MOT_PLACES = {"frame": 0} | {field.name: field.mot_column for field in BOX_FIELDS if field.mot_column is not None}
MOT_OFFSETS = {"frame": 0} | {field.name: field.mot_offset for field in BOX_FIELDS}
MOT_WIDTHS = (9, 10)
MOT_UNUSED = -1
MOT_CLASS_PLACE = 7  # unused in our files; where it is not, the columns after it hold no velocity
VELOCITY = ("vx", "vy")
JSON_START = rb"(\xef\xbb\xbf)?[\s\[]*\{"  # of an array too, which then gets the message for JSON


def read_boxes(path: Path | str) -> Boxes:
    """From any of the three formats. Only `frame`, `x`, `y`, `w` and `h` must be there."""
    with naming(path), Path(path).open("rb") as file:
        if re.match(JSON_START, file.peek()):
            columns = _json_columns(io.StringIO(file.read().decode("utf-8-sig", "replace"), newline=None))
        else:
            columns = _table_columns(Table(file, ALIASES, REQUIRED))
        boxes = np.zeros(len(columns["frame"]), BOX)
        boxes["id"] = NO_ID
        for name, values in columns.items():
            boxes[name] = whole_numbers(values, name, BOX[name]) if BOX[name].kind == "i" else values
        if (boxes["w"] < 0).any() or (boxes["h"] < 0).any():
            raise UserError("a box has a negative width or height")
    return boxes


def _table_columns(table: Table) -> dict[str, NDArray]:
    if table.header:
        return table.read(table.columns())
    if table.first_row and table.width not in MOT_WIDTHS:
        raise UserError(f"there is no header, such as {','.join(FIELDS)}, and these are not MOTChallenge rows")
    places = MOT_PLACES | {"class": MOT_CLASS_PLACE}
    return _from_mot(table.read({name: place for name, place in places.items() if place < (table.width or math.inf)}))


def _from_mot(columns: dict[str, NDArray]) -> dict[str, NDArray]:
    vx, vy = columns.pop("vx"), columns.pop("vy", None)
    is_ours = columns.pop("class") == MOT_UNUSED
    if vy is not None:
        is_given = is_ours & ((vx != MOT_UNUSED) | (vy != MOT_UNUSED))
        columns |= {"vx": np.where(is_given, vx, 0), "vy": np.where(is_given, vy, 0)}
    return {name: values - MOT_OFFSETS[name] for name, values in columns.items()}


def _json_columns(lines: Iterable[str]) -> dict[str, NDArray]:
    """The first box shows which of the optional fields they all have."""
    names: Sequence[str] = REQUIRED
    rows: list[list[float]] = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            box = json.loads(line)
            if not rows:
                names = [name for name in FIELDS if name in REQUIRED or name in box]
            rows.append([_finite(box[name]) for name in names])
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            wanted = f"one JSON object with numbers for {', '.join(names)}"
            raise UserError(f"line {number} is not {wanted}: {line.strip()[:60]!r}") from None
    return dict(zip(names, np.array(rows).T, strict=True))


def _finite(value: float) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError
    return number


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
