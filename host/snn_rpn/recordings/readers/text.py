"""A table of events."""

import re
from collections.abc import Iterator

from snn_rpn.events import ALIASES
from snn_rpn.recordings.readers.columns import chosen_order, named_chunks, refuse_boxes, unnamed_chunks
from snn_rpn.recordings.readers.source import CUT_SHORT, Request, Source
from snn_rpn.support.tables import Table, find_columns
from snn_rpn.support.text_input import whole_lines
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Events

# E2VID's first line, Metavision's, and faery's header.
SIZE_LINES = (r"(?:%\s*geometry[: ]\s*)?(\d{2,30})[ ,x](\d{2,30})\s*", r"(?i)(?=.*x@(\d{1,30}))(?=.*y@(\d{1,30})).*")


def read(request: Request) -> Source:
    table = Table(whole_lines(request.file), ALIASES, "txy")
    lines = (re.fullmatch(pattern, title) for title in table.titles for pattern in SIZE_LINES)
    size = next(((int(line[1]), int(line[2])) for line in lines if line), None)
    return Source("text", _chunks(request, table), size, is_slow=True)


def _chunks(request: Request, table: Table) -> Iterator[Events]:
    headings = chosen_order(request, table.width) if table.width else None
    if headings or table.header:
        places = list((find_columns(headings, ALIASES, "txy") if headings else _columns(table)).values())
        chosen = [(headings or table.header)[place] for place in places]
        yield from named_chunks(request, chosen, table.blocks(places, may_be_cut=True))
    else:
        table.warn_of_title(request.warn)
        yield from unnamed_chunks(request, table.blocks(table.unnamed_columns, may_be_cut=True))
    if table.cut_short:
        request.warn(CUT_SHORT)


def _columns(table: Table) -> dict[str, int]:
    refuse_boxes(table.header)
    try:
        return table.columns()
    except UserError as error:
        raise UserError(f"{error}; mend the header, or give the order, as in --columns t,x,y,p") from None
