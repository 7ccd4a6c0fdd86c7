"""Tables of numbers as people save them. Events, labels and boxes all come through here."""

import csv
import itertools
import logging
import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import DTypeLike, NDArray

from snn_rpn.support.text_input import CutShort
from snn_rpn_model.spec.errors import UserError

MAX_TITLE_LINES = 1000
COMMENT = re.compile(r"(?!#[A-Z/0]+[!?]|#N/A|#+[,;\t]\s*\d)(#|%|//)")  # but not a spreadsheet's error, such as #DIV/0!
GROUPED_DIGITS = re.compile(r"\d+(\W\d{3})+(\.\d+)?")
ONE_MARK = re.compile(r"[1-9]\d{0,2}\.\d{3}")
MARKED_LINES = 1000  # looked at, from the first that has a point
FLOAT_DIGITS = 16
TRUTH_VALUES = {"true": 1, "false": 0, "on": 1, "off": 0}

Aliases = Mapping[str, Collection[str]]  # each column's role, and the headings that mean it

log = logging.getLogger(__name__)


class Table:
    """Finds the header and the delimiter, then gives the rows in blocks, as soon as they arrive."""

    def __init__(self, texts: Iterator[str], aliases: Aliases, required: Sequence[str]) -> None:
        """`texts` are blocks of whole lines."""
        self.titles: list[str] = []  # the lines above the first row
        self.header: list[str] = []
        self.first_row: list[str] = []
        self.cut_short = False
        self._aliases, self._required = aliases, required
        self._delimiter: str | None = None  # None stands for any run of spaces
        self._is_numbered = self._has_index = False  # as pandas saves an array
        self._doubtful_title = ""
        self._texts = texts
        for text in self._texts:
            lines = text.split("\n")
            for index, line in enumerate(lines[:-1] if text.endswith("\n") else lines):
                if self._starts_the_rows(line):
                    self._texts = itertools.chain(["\n".join(lines[index:])], self._texts)
                    return
                self.titles.append(line)
                if len(self.titles) > MAX_TITLE_LINES:
                    raise UserError(f"there is no row of numbers in the first {MAX_TITLE_LINES} lines")
        if not self.header and not all(_is_blank(line, _delimiter_of(line)) for line in self.titles):
            raise UserError("there is no header and no row of numbers")

    @property
    def width(self) -> int:
        return len(_without_trailing_blanks(self.first_row))

    @property
    def unnamed_columns(self) -> range:
        """All but a column of row numbers."""
        return range(self._has_index, self.width)

    def warn_of_title(self, warn: Callable[[str], None] = log.warning) -> None:
        """For a caller that goes by the columns' order."""
        if self._doubtful_title:
            warn(f"{self._doubtful_title[:100]!r} is taken for a title, since it names no known column")

    def blocks(self, columns: Sequence[int], may_be_cut: bool = False) -> Iterator[list[NDArray]]:
        """An array for each of `columns`: of integers, which keep every digit of an epoch time, or else of floats."""
        try:
            yield from self._blocks(columns, may_be_cut)
        except CutShort:
            if not may_be_cut:
                raise
            self.cut_short = True

    def _blocks(self, columns: Sequence[int], may_be_cut: bool) -> Iterator[list[NDArray]]:
        line_number, has_points = len(self.titles) + 1, False
        for text in self._texts:
            if self._delimiter != "," and "," in text:
                text = text.replace(",", ".")
            lines = text.split("\n")
            if may_be_cut and self._is_incomplete(lines[-1], columns):
                self.cut_short = True
                lines.pop()
            if not has_points and (has_points := "." in text):
                start = text.count("\n", 0, text.index("."))
                self._refuse_thousands_marks(lines[start : start + MARKED_LINES], columns)
            has_floats = any(mark in text for mark in ".eEnN")  # as in 1.5, 1e3, nan and inf
            yield self._parse_regular(lines, columns, has_floats) or self._parse_by_line(lines, columns, line_number)
            line_number += len(lines) - 1

    def _starts_the_rows(self, line: str) -> bool:
        delimiter = _delimiter_of(line)
        cells = _split(line, delimiter)
        numeric = [_is_number(cell) for cell in cells if cell]
        if _is_blank(line, delimiter):
            return False
        if not self.header and not self._is_numbered and _are_column_numbers(cells):
            self._is_numbered, self._has_index = True, not cells[0]
            return False
        # Leniently, so that a faulty first row is reported, and not passed over as a title.
        is_like_a_row = len(numeric) > 2 and (numeric[0] or (delimiter and sum(numeric) > 2))
        fits_header = len(cells) == len(self.header)
        if (sum(numeric) >= 2 and (self.header or is_like_a_row)) or (fits_header and any(map(str.isdigit, cells))):
            self._delimiter, self.first_row = delimiter, cells
            self.header = self.header or self._header_among_titles()
            return True
        if len(self._roles(cells)) >= (2 if delimiter else max(2, len(cells) / 2)):
            self.header = cells
        elif fits_header:  # a row of units
            self.header = [f"{name} ({unit})" if unit else name for name, unit in zip(self.header, cells, strict=True)]
        return False

    def _header_among_titles(self) -> list[str]:
        """A line with a word for each column is a header, understood or not, unless it may be prose."""
        not_understood: list[str] = []
        for line in reversed(self.titles):
            bare = line.lstrip("#%/ ")
            delimiter, is_comment = _delimiter_of(bare), bare != line.lstrip(" ")
            cells = _split(bare.lstrip() if is_comment else bare, delimiter)
            count, roles = len(_without_trailing_blanks(cells)), self._roles(cells)
            if count == self.width and roles >= set(self._required):
                return cells
            words = [cell for cell in cells if re.search(r"[^\W\d_]", cell)]
            is_in_cells = delimiter is not None and delimiter == self._delimiter and not is_comment
            if len(words) < 3 or any(map(_is_number, cells)):
                continue
            if (count == self.width and roles) or (is_in_cells and count >= self.width - 1):
                not_understood = not_understood or cells
            elif count == self.width:
                self._doubtful_title = self._doubtful_title or line
        return not_understood

    def _roles(self, headings: list[str]) -> set[str]:
        return {role for heading in headings if (role := role_of(heading, self._aliases))}

    def _is_incomplete(self, last_line: str, columns: Sequence[int]) -> bool:
        cells = _split(last_line, self._delimiter)
        short = len(cells) < len(self.first_row) or _number(cells[max(columns)]) is None
        return short and not _is_blank(last_line, self._delimiter)

    def _refuse_thousands_marks(self, lines: list[str], columns: Sequence[int]) -> None:
        """Nobody writes 1.250 beside a plain 7, nor 40.000 for every time, unless the point marks thousands."""
        rows = [_split(line, self._delimiter) for line in lines if not _is_blank(line, self._delimiter)]
        for column in columns:
            cells = [row[column].replace(",", ".") for row in (self.first_row, *rows) if column < len(row)]
            marked = [cell for cell in cells if not (cell.isdigit() and len(cell) <= 3)]
            if not marked or not all(map(ONE_MARK.fullmatch, marked)):
                continue
            is_time = column < len(self.header) and role_of(self.header[column], self._aliases) in ("t", "t_us")
            is_mixed = len(marked) < len(cells) and any(cell.endswith("0") for cell in marked)
            if is_mixed or (is_time and all(cell.endswith("000") for cell in marked)):
                raise UserError(f"{marked[0]} in column {column + 1} seems to have a thousands mark; save it without")

    def _parse_regular(self, lines: list[str], columns: Sequence[int], has_floats: bool) -> list[NDArray] | None:
        """The fast way, for rows that are all like the first."""
        if not any(map(str.strip, lines)):
            return None
        kinds = ["U1"] * len(self.first_row)
        for column in columns:
            is_too_long_for_a_float = self.first_row[column].isdigit() and len(self.first_row[column]) > FLOAT_DIGITS
            kinds[column] = "f8" if has_floats and not is_too_long_for_a_float else "i8"
        with suppress(ValueError):
            rows = np.loadtxt(lines, ",".join(kinds), comments=None, delimiter=self._delimiter, quotechar='"', ndmin=1)
            arrays = [rows[f"f{column}"] for column in columns]
            if all(np.isfinite(array).all() for array in arrays):
                return arrays
        return None

    def _parse_by_line(self, lines: list[str], columns: Sequence[int], first_number: int) -> list[NDArray]:
        """Skips empty rows and repeated headers, and names the line of anything else that is not a row."""
        rows = []
        least, most = self.width, max(len(self.first_row), len(self.header))
        for number, line in enumerate(lines, first_number):
            cells = _split(line, self._delimiter)
            if _is_blank(line, self._delimiter) or cells == self.header:
                continue
            if len(cells) <= max(columns) or len(cells) < least or len(_without_trailing_blanks(cells)) > most:
                raise UserError(f"line {number} has {len(cells)} values where the first row has {least}: {line[:60]!r}")
            row = [_number(cells[column]) for column in columns]
            if None in row:
                column = columns[row.index(None)]
                hint = "; save it without thousands marks" if GROUPED_DIGITS.fullmatch(cells[column]) else ""
                raise UserError(f"line {number}, column {column + 1}: {cells[column][:40]!r} is not a number{hint}")
            rows.append(row)
        return [np.array([row[place] for row in rows] or np.empty(0, np.int64)) for place in range(len(columns))]

    def columns(self) -> dict[str, int]:
        """Where the header puts each role."""
        header = _without_trailing_blanks(self.header)
        found = find_columns(header, self._aliases, self._required)
        if self.first_row and (self.width > len(self.header) or max(found.values()) >= len(self.first_row)):
            raise UserError(f"the header names {len(header)} columns, but line {len(self.titles) + 1} has {self.width}")
        return found


def plain_heading(heading: str) -> str:
    """In lower case, with us for µs. A µ that was not saved as UTF-8 arrives as U+FFFD, or as a question mark."""
    return re.sub("[µμ\ufffd?](?=s)", "u", heading.lower())


def role_of(heading: str, aliases: Aliases) -> str | None:
    """Letter case, punctuation, a unit in brackets and a size after @ make no difference."""
    word = re.sub(r"[\W_]", "", re.sub(r"[(\[@].*", "", plain_heading(heading)))
    return next((role for role, words in aliases.items() if word in words), None)


def find_columns(headings: Sequence[str], aliases: Aliases, required: Sequence[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for index, heading in enumerate(headings):
        if role := role_of(heading, aliases):
            if role in found:
                raise UserError(f"the columns {headings[found[role]]!r} and {heading!r} both mean {role}")
            found[role] = index
    if missing := [role for role in required if role not in found]:
        among = f"among {', '.join(headings)[:200]!r}"
        raise UserError(f"there is no column for {', '.join(missing)} {among}; those needed are {', '.join(required)}")
    return found


def require_numbers(columns: Mapping[str, NDArray]) -> None:
    for role, values in columns.items():
        if values.dtype.kind not in "biuf" or values.ndim != 1:
            raise UserError(f"{role} must hold numbers, one to a row, not {values.dtype}")


def whole_numbers(values: NDArray, role: str, kind: DTypeLike = np.int64) -> NDArray[np.int64]:
    """Within half the range of `kind`, so that two of them can be added."""
    wrong = (values != np.rint(values)) | (np.abs(values.astype(float)) >= 2 ** (8 * np.dtype(kind).itemsize - 2))
    if wrong.any():
        raise UserError(f"{role} = {values[wrong][0]} is not a whole number in range")
    return values.astype(np.int64)


def _delimiter_of(line: str) -> str | None:
    """Commas come last, since beside another delimiter they are decimal marks."""
    if re.fullmatch(r"\s*(-?\d+(,\d+)? +){2,}-?\d+(,\d+)?\s*", line):
        return None
    return next((mark for mark in ";\t|," if line.strip().count(mark) >= 2), None)


def _split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return [cell.strip('"') for cell in re.sub(r" +(?=[(\[])", "", line.partition(" #")[0]).split()]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    except csv.Error as error:
        raise UserError(f"{line[:40]!r} is not a row of a table: {error}") from None


def _is_blank(line: str, delimiter: str | None) -> bool:
    bare = line.strip(f' \t"\x1a\xa0{delimiter or ""}')
    return not bare or bool(COMMENT.match(bare))


def _without_trailing_blanks(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _are_column_numbers(cells: list[str]) -> bool:
    """0,1,2 alone may be an event."""
    numbers = cells[1:] if cells[:1] == [""] else cells
    return len(cells) > 3 and numbers == [str(number) for number in range(len(numbers))]


def _is_number(cell: str) -> bool:
    return _number(cell.replace(",", ".")) is not None


def _number(cell: str) -> int | float | None:
    with suppress(ValueError):
        value = float(cell)
        if not math.isfinite(value):
            return None
        return int(cell) if abs(value) < 2**63 - 1024 and cell.lstrip("+-").isdigit() else value
    return TRUTH_VALUES.get(cell.lower())
