"""One boxes file or pipe through a counter, to the terminal and to files."""

import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import TextIO, cast

import click

from snn_rpn.boxes_file import FRACTIONAL_BOX, read_boxes, stream_boxes
from snn_rpn.counting.counter import NO_TIMES, OBJECT_COLUMNS, Counter, row_order
from snn_rpn.counting.report import RowWriter, interval_news, object_news, summary, total_columns, total_rows
from snn_rpn.counting.tally import Row
from snn_rpn.output import text_file
from snn_rpn.support.errors import naming
from snn_rpn_model.spec.errors import UserError

STANDARD = Path("-")


@dataclass
class CountJob:
    counter: Counter
    objects_path: Path | None
    totals_path: Path | None
    as_json: bool

    def run(self, path: Path) -> None:
        fault = None
        with ExitStack() as stack:
            objects = _writer(stack, self.objects_path, list(OBJECT_COLUMNS))
            totals = _writer(stack, self.totals_path, total_columns("intervals" in self.counter.totals))
            is_live = path == STANDARD or path.is_fifo()
            intervals_given = 0
            try:
                for rows in self._live(path) if is_live else [self._whole(path)]:
                    intervals, intervals_given = self.counter.intervals[intervals_given:], len(self.counter.intervals)
                    self._give(rows, intervals, objects, totals, is_live)
            except _BrokenStream as error:
                fault = error
            if totals and "intervals" not in self.counter.totals:
                totals.write(total_rows(self.counter.totals, self.counter.speed_unit))
        text = json.dumps(self.counter.totals, indent=2) if self.as_json else summary(self.counter)
        click.echo(text, err=self._is_output_taken)
        if fault:
            raise fault

    @property
    def _is_output_taken(self) -> bool:
        return STANDARD in (self.objects_path, self.totals_path)

    def _whole(self, path: Path) -> list[Row]:
        boxes = read_boxes(path, fractions=True)
        with naming(path):
            return sorted(self.counter.feed(boxes) + self.counter.flush(), key=row_order)

    def _live(self, path: Path) -> Iterator[list[Row]]:
        """A stream cannot be read again, so what was counted before a fault in it is kept."""
        name = "standard input" if path == STANDARD else path
        if path == STANDARD and sys.stdin.isatty():
            raise UserError("- reads boxes from a pipe, as in `snn-rpn detect REC | snn-rpn count - --line ...`")
        source = nullcontext(cast(BufferedReader, sys.stdin.buffer)) if path == STANDARD else path.open("rb")
        with source as stream, _ending_on_interrupt(stream), naming(name):
            try:
                yield from map(self.counter.feed, stream_boxes(stream, FRACTIONAL_BOX, may_be_cut=True))
            except UserError as error:
                if not self.counter.has_started:
                    raise
                fault = f"{name}: {error}; the counts end before it"
            else:
                fault = ""
            yield self.counter.flush()
        if fault:
            raise _BrokenStream(fault)

    def _give(
        self, rows: list[Row], intervals: list[Row], objects: RowWriter | None, totals: RowWriter | None, is_live: bool
    ) -> None:
        unit = self.counter.speed_unit
        if objects:
            if not self.counter.has_times:
                raise UserError(NO_TIMES)
            objects.write(rows)
        if totals:
            totals.write(row for interval in intervals for row in total_rows(interval, unit))
        if is_live and (news := [*map(object_news, rows), *(interval_news(each, unit) for each in intervals)]):
            click.echo("\n".join(news), err=self.as_json or self._is_output_taken)


class _BrokenStream(UserError):
    pass


def _writer(stack: ExitStack, path: Path | None, columns: list[str]) -> RowWriter | None:
    if path is None:
        return None
    file: TextIO = sys.stdout
    if path != STANDARD:
        file = stack.enter_context(text_file(path))
    return RowWriter(file, columns)


@contextmanager
def _ending_on_interrupt(stream: BufferedReader) -> Iterator[None]:
    """Ctrl-C puts an empty file in the stream's place. An exception could strike in the middle of a count."""

    def end_stream(*_: object) -> None:
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), stream.fileno())

    handlers = {number: signal.signal(number, end_stream) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
