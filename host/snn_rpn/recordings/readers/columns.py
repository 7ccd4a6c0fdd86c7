"""What tables, NumPy arrays and HDF5 share: which column is which, and what unit the time is in."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from snn_rpn.events import ALIASES, from_columns, has_fractions
from snn_rpn.events.sort_order import SortOrder
from snn_rpn.events.time_unit import TimeUnit
from snn_rpn.recordings.readers.source import CHUNK_EVENTS, Request
from snn_rpn.support.rectangles import FRAME_HEADINGS, ID_HEADINGS, SIDE_ALIASES
from snn_rpn.support.tables import find_columns, require_numbers, role_of
from snn_rpn_model.spec.config import MAX_SENSOR_SIDE
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Events

LIVE_SAMPLE_EVENTS = 64
# v2e marks noise in a fifth column, and pandas numbers the rows in a first.
USUAL_ORDERS = {3: ("txy", "xyt"), 4: ("txyp", "xypt", "xytp", "tpxy"), 5: ("txyp_", "_txyp")}
BOX_ALIASES = SIDE_ALIASES | {"object": FRAME_HEADINGS | ID_HEADINGS | {"classid", "score"}}

Block = Sequence[NDArray]


def named_chunks(request: Request, headings: Sequence[str], blocks: Iterable[Block]) -> Iterator[Events]:
    """`blocks` hold a column for each of `headings`."""
    sample, blocks = _sample(request, blocks)
    if not sample:
        return
    refuse_boxes(headings)
    places = find_columns(headings, ALIASES, "txy")
    require_numbers({role: sample[place] for role, place in places.items()})
    if request.path:  # a pipe's first rows are too few to judge
        _require_time_order({role: sample[place] for role, place in places.items()})
    unit, heading, rounded = TimeUnit(request.time_unit), headings[places["t"]], 0
    unit.of(sample[places["t"]], heading)  # the first block alone may be too short to show a fraction
    for block in blocks:
        columns = {role: block[place] for role, place in places.items()}
        if has_fractions(columns["x"]) or has_fractions(columns["y"]):
            rounded += int(np.logical_or(np.modf(columns["x"])[0], np.modf(columns["y"])[0]).sum())
        yield unit.convert_columns(columns, heading)
    unit.finish()
    if rounded:
        request.warn(f"events between pixels, moved to the nearest: {rounded:,}")


def unnamed_chunks(request: Request, blocks: Iterable[Block]) -> Iterator[Events]:
    sample, blocks = _sample(request, blocks)
    if sample:
        yield from named_chunks(request, chosen_order(request, len(sample)) or _guess_order(request, sample), blocks)


def chosen_order(request: Request, count: int) -> Sequence[str] | None:
    if request.columns and len(request.columns) != count:
        raise UserError(f"--columns names {len(request.columns)} columns, but there are {count}; use _ for one to skip")
    return request.columns


def are_of_boxes(headings: Sequence[str]) -> bool:
    """Boxes and labels have a time, x and y too."""
    return {role_of(heading, BOX_ALIASES) for heading in headings} >= BOX_ALIASES.keys()


def refuse_boxes(headings: Sequence[str]) -> None:
    if are_of_boxes(headings):
        raise UserError(f"this holds boxes or labels, not events: its columns are {', '.join(headings)[:200]!r}")


def _sample(request: Request, blocks: Iterable[Block]) -> tuple[Block, Iterator[Block]]:
    """The first rows, and all the blocks. A pipe may be live, so it is not kept waiting for many."""
    wanted = CHUNK_EVENTS if request.path else LIVE_SAMPLE_EVENTS
    blocks, taken, count = iter(blocks), [], 0
    for block in blocks:
        taken.append(block)
        count += len(block[0])
        if count >= wanted:
            break
    sample = [np.concatenate(parts)[:CHUNK_EVENTS] for parts in zip(*taken, strict=True)] if count else []
    return sample, itertools.chain(taken, blocks)


def _require_time_order(columns: dict[str, NDArray]) -> None:
    """Before the sanitiser does, since another order would mislead the guess of the unit, and `--stop`."""
    order = SortOrder()
    order.feed(from_columns(columns, "s" if has_fractions(columns["t"]) else "us"))
    order.require_time()


def _guess_order(request: Request, sample: Block) -> Sequence[str]:
    """Of the usual orders in which time rises and the polarity has two values, that which fits best."""
    orders = USUAL_ORDERS.get(len(sample), ())
    misfits = {}
    for order in orders:
        columns = dict(zip(order, sample, strict=True))
        is_polarity = "p" not in columns or np.isin(columns["p"], (-1, 0, 1)).mean() > 0.99
        if is_polarity and (falls := _falls(columns["t"])) <= max(len(sample[0]) // 4, 1):
            # The x of an object that moves to the right rises too.
            misfits[order] = (any((columns[axis] >= MAX_SENSOR_SIDE).mean() > 0.5 for axis in "xy"), falls)
    if not misfits:
        raise UserError(
            f"the {len(sample)} columns have no names and no usual order in which time rises; "
            "sort the rows by time, or give the order, as in --columns t,x,y,p"
        )
    order = min(misfits, key=misfits.__getitem__)
    if order != orders[0]:
        request.warn(f"the columns have no names, and look like {','.join(order)}; if not, give --columns")
    return list(order)


def _falls(values: NDArray) -> int:
    """Over a tenth of the rows, so that jitter and late packets do not count."""
    lag = max(len(values) // 10, 1)
    return int((values[lag:] < values[:-lag]).sum())
