"""Boxes as CSV, MOTChallenge text or JSON Lines."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

import numpy as np

from snn_rpn.errors import naming
from snn_rpn.tables import Table, whole_numbers
from snn_rpn_model.spec.formats import BOX, Boxes

FIELDS = BOX.names or ()
ALIASES = {name: {name.replace("_", "")} for name in FIELDS}
DECIMALS = 4


def read_boxes(path: Path | str) -> Boxes:
    """From CSV. Only `frame`, `x`, `y`, `w` and `h` must be there."""
    with naming(path), Path(path).open("rb") as file:
        table = Table(file, ALIASES)
        columns = table.read(table.columns(required=("frame", *"xywh")))
        boxes = np.zeros(len(columns["frame"]), BOX)
        for name, values in columns.items():
            boxes[name] = whole_numbers(values, name) if BOX[name].kind in "iu" else values
    return boxes


def _csv_line(box: dict[str, float]) -> str:
    return ",".join(map(str, box.values()))


def _mot_line(box: dict[str, float]) -> str:
    return f"{box['frame']},-1,{box['x'] + 1},{box['y'] + 1},{box['w']},{box['h']},{box.get('score', 1)},-1,-1,-1"


LINE_FORMATS: dict[str, Callable[[dict[str, float]], str]] = {"csv": _csv_line, "mot": _mot_line, "jsonl": json.dumps}


class BoxWriter:
    """Flushes after each call, so that the reader of a pipe has a frame's boxes when the frame closes."""

    def __init__(self, file: TextIO, box_format: str = "csv") -> None:
        self._file = file
        self._line = LINE_FORMATS[box_format]
        self._header = ",".join(FIELDS) + "\n" if box_format == "csv" else ""

    def write(self, boxes: Boxes) -> None:
        columns = [
            boxes[name].astype(float).round(DECIMALS) if BOX[name].kind == "f" else boxes[name] for name in FIELDS
        ]
        rows = zip(*(column.tolist() for column in columns), strict=True)
        self._file.write(self._header + "".join(self._line(dict(zip(FIELDS, row, strict=True))) + "\n" for row in rows))
        self._file.flush()
        self._header = ""
