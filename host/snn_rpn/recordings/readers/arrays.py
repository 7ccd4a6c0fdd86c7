"""What the files of NumPy, HDF5 and MATLAB share: finding the events among named arrays."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from snn_rpn.events import ALIASES
from snn_rpn.recordings.readers import openmv
from snn_rpn.recordings.readers.columns import Block, chosen_order, named_chunks, unnamed_chunks
from snn_rpn.recordings.readers.source import CHUNK_EVENTS, CUT_SHORT, Request, Source
from snn_rpn.support.tables import find_columns, role_of
from snn_rpn_model.spec.errors import UserError

MAX_COLUMNS = 16
SCALAR_SHAPES = ((), (1,), (1, 1))


class StoredArray(Protocol):
    """Slices of rows are read in order, and come back short where the file is."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype: ...
    def __getitem__(self, rows: slice, /) -> NDArray: ...


def source_of(request: Request, format_name: str, arrays: Mapping[str, StoredArray], sides: Sequence) -> Source:
    """From an array for each column, or from one that holds them all. `sides` is (width, height), or holds None."""
    size = None if any(side is None for side in sides) else (_side(sides[0]), _side(sides[1]))
    tables = [name for name, array in arrays.items() if is_table(array)]
    if "events" not in tables and any(role_of(name, ALIASES) == "t" for name in arrays):
        names = list(arrays)
        headings = [names[place] for place in find_columns(names, ALIASES, "txy").values()]
        columns = [arrays[name] for name in headings]
        if len({column.shape[:1] for column in columns}) > 1 or not all(map(_is_column, columns)):
            shapes = ", ".join(f"{name!r} {arrays[name].shape}" for name in headings)
            raise UserError(f"the arrays must be flat and of one length, but have the shapes {shapes}")
        length = columns[0].shape[0]
        blocks = _blocks(request, length, lambda rows: [column[rows].ravel() for column in columns])
        renamed = _renamed(request, headings)
        x, y = (columns[place] for place in _pixel_places(renamed))
        pixels = map(_side_by_side, _blocks(request, length, lambda rows: [x[rows].ravel(), y[rows].ravel()]))
        return Source(format_name, named_chunks(request, renamed, blocks), size, length, pixels=pixels)
    if "events" not in tables and len(tables) != 1:
        held = ", ".join(f"{name!r} {array.shape}" for name, array in arrays.items())[:200] or "nothing"
        raise UserError(f"expected one array of events, structured or N×4, or the arrays t, x and y; found {held}")
    table = arrays["events" if "events" in tables else tables[0]]
    fields, length = table.dtype.names, table.shape[0]
    blocks = _blocks(request, length, lambda rows: _columns_of(table[rows]))
    if not fields:
        if table.shape[1] == openmv.COLUMNS and table.dtype == np.uint16 and length and not request.columns:
            first = next(blocks)
            blocks = itertools.chain([first], blocks)
            if openmv.fits(first):
                return Source(f"OpenMV in {format_name}", map(openmv.events_of, blocks), size or openmv.SIZE, length)
        return Source(format_name, unnamed_chunks(request, blocks), size, length)
    renamed = _renamed(request, fields)
    x_and_y = table.dtype[[fields[place] for place in _pixel_places(renamed)]]
    x_and_y.names = ("x", "y")
    views = (rows.view(x_and_y) for (rows,) in _blocks(request, length, lambda rows: [table[rows]]))
    return Source(format_name, named_chunks(request, renamed, blocks), size, length, pixels=views)


def stored_sides(arrays: Mapping[str, StoredArray], group: str) -> list[NDArray | None]:
    """The arrays `width` and `height`, beside the events or else at the top."""
    found = [arrays.get(f"{group}/{name}", arrays.get(name)) for name in ("width", "height")]
    sides = [array[0:1] if array is not None and array.shape in SCALAR_SHAPES else None for array in found]
    return [side if side is not None and side.size else None for side in sides]


def _is_column(array: StoredArray) -> bool:
    return bool(array.shape) and array.shape[1:] in ((), (1,))


def _pixel_places(headings: Sequence[str]) -> tuple[int, int]:
    places = find_columns(headings, ALIASES, "txy")
    return places["x"], places["y"]


def _side_by_side(columns: Block) -> NDArray:
    x, y = columns
    return np.rec.fromarrays([x, y], [("x", x.dtype), ("y", y.dtype)])


def is_table(array: StoredArray) -> bool:
    if array.dtype.names:
        return len(array.shape) == 1 and all(array.dtype[name].shape == () for name in array.dtype.names)
    return len(array.shape) == 2 and 3 <= array.shape[1] <= MAX_COLUMNS and array.dtype.kind in "iuf"


def _columns_of(rows: NDArray) -> Block:
    return [rows[name] for name in rows.dtype.names] if rows.dtype.names else list(rows.T)


def _renamed(request: Request, headings: Sequence[str]) -> Sequence[str]:
    return chosen_order(request, len(headings)) or headings


def _side(value: object) -> int:
    side = np.asarray(value)
    if side.size != 1 or side.dtype.kind not in "iuf" or not float(side.item()).is_integer():
        raise UserError(f"the width and height must be whole numbers, not {str(value)[:40]!r}")
    return int(side.item())


def _blocks(request: Request, length: int, read: Callable[[slice], Block]) -> Iterator[Block]:
    for start in range(0, length, CHUNK_EVENTS):
        stop = min(start + CHUNK_EVENTS, length)
        block = read(slice(start, stop))
        count = min(map(len, block))
        yield [column[:count] for column in block]
        if count < stop - start:
            request.warn(CUT_SHORT)
            return
