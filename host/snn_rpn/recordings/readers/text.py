"""A table of events."""

import re
from collections.abc import Iterator

from snn_rpn.events import ALIASES
from snn_rpn.recordings.readers.columns import chosen_order, named_chunks, unnamed_chunks
from snn_rpn.recordings.readers.source import CUT_SHORT, Request, Source
from snn_rpn.support.tables import Table, find_columns
from snn_rpn_model.spec.formats import Events

# E2VID's first line, and Metavision's.
SIZE_LINE = re.compile(r"(?:%\s*geometry[: ]\s*)?(\d{2,30})[ ,x](\d{2,30})\s*")


def read(request: Request) -> Source:
    table = Table(request.file, ALIASES, "txy")
    sizes = [(int(line[1]), int(line[2])) for line in map(SIZE_LINE.fullmatch, table.titles) if line]
    return Source("text", _chunks(request, table), sizes[0] if sizes else None, is_slow=True)


def _chunks(request: Request, table: Table) -> Iterator[Events]:
    headings = chosen_order(request, table.width) if table.width else None
    if headings or table.header:
        places = list((find_columns(headings, ALIASES, "txy") if headings else table.columns()).values())
        chosen = [(headings or table.header)[place] for place in places]
        yield from named_chunks(request, chosen, table.blocks(places, may_be_cut=True))
    else:
        yield from unnamed_chunks(request, table.blocks(range(table.width), may_be_cut=True))
    if table.cut_short:
        request.warn(CUT_SHORT)
