"""Counts as text and as CSV."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO

from snn_rpn.counting.counter import Counter
from snn_rpn.counting.tally import LINE_DIRECTIONS, Row
from snn_rpn.support.text_table import text_table

SPEEDS = ("mean_speed", "p85_speed")
STAYS = ("seconds", "mean_seconds", "longest_seconds")
FORMULA_STARTS = ("=", "+", "-", "@")


class RowWriter:
    """Flushes after each call, for the reader of a pipe."""

    def __init__(self, file: TextIO, columns: Sequence[str]) -> None:
        self._file, self._writer = file, csv.DictWriter(file, columns, lineterminator="\n")
        self._writer.writeheader()

    def write(self, rows: Iterable[Row]) -> None:
        self._writer.writerows(row | {"place": _as_text(row["place"])} for row in rows)
        self._file.flush()


def _as_text(name: str) -> str:
    """A spreadsheet would run such a name as a formula."""
    return f"'{name}" if name.lstrip().startswith(FORMULA_STARTS) else name


def total_columns(has_intervals: bool) -> list[str]:
    span = ["start_s", "end_s", "t_us"] if has_intervals else []
    return [*span, "place", "direction", "count", *SPEEDS, "speed_unit", *STAYS]


def total_rows(figures: Row, speed_unit: str) -> Iterator[Row]:
    """Of the totals or of one interval: a row for each direction of each line, and one for each zone."""
    common = {key: figures[key] for key in ("start_s", "end_s", "t_us") if key in figures} | {"speed_unit": speed_unit}
    for line in figures["lines"]:
        for direction in LINE_DIRECTIONS:
            speeds = {key: line[f"{direction}_{key}"] for key in SPEEDS}
            yield common | {"place": line["name"], "direction": direction, "count": line[direction]} | speeds
    for zone in figures["zones"]:
        visits = {"place": zone["name"], "direction": "inside", "count": zone["visits"]}
        yield common | visits | {key: zone[key] for key in SPEEDS + STAYS}


def summary(counter: Counter) -> str:
    """A table each of the intervals, the lines and the zones."""
    rows = list(total_rows(counter.totals, counter.speed_unit))
    speeds = [f"Mean {counter.speed_unit}", f"85% {counter.speed_unit}"]
    ways = {line.name: line.way for line in counter.lines}
    lines = [
        [row["place"], f"{row['direction']} ({ways[row['place']](row['direction'])})", *_cells(row, "count", *SPEEDS)]
        for row in rows
        if row["place"] in ways
    ]
    zones = [[row["place"], *_cells(row, "count", *STAYS, *SPEEDS)] for row in rows if row["place"] not in ways]
    intervals = [
        [_span(interval), *(str(row["count"]) for row in total_rows(interval, counter.speed_unit))]
        for interval in counter.intervals
    ]
    tables = (
        (["Interval", *map(_heading, rows)], intervals),
        (["Line", "Direction", "Count", *speeds], lines),
        (["Zone", "Visits", "Seconds", "Mean s", "Longest s", *speeds], zones),
    )
    return "\n\n".join(text_table([heading, *body]) for heading, body in tables if body)


def object_news(row: Row) -> str:
    when = f"frame {row['frame']}" if row["time_s"] is None else _time(row["time_s"], 2)
    what = (
        f"{row['place']} {row['direction']}" if row["seconds"] is None else f"{row['seconds']:.2f} s in {row['place']}"
    )
    speeds = [f", {row[key]} {unit}" for key, unit in (("speed_kmh", "km/h"), ("speed_px_s", "px/s")) if row[key]]
    return f"{when}  {what}: id {row['id']}, {row['w']:.0f}x{row['h']:.0f} px{speeds[0] if speeds else ''}"


def interval_news(interval: Row, speed_unit: str) -> str:
    counts = (f"{_heading(row)}: {row['count']}" for row in total_rows(interval, speed_unit))
    return f"{_span(interval)}  {', '.join(counts)}"


def _heading(row: Row) -> str:
    return f"{row['place']} {'visits' if row['direction'] == 'inside' else row['direction']}"


def _cells(row: Row, *keys: str) -> list[str]:
    return [_cell(row[key]) for key in keys]


def _cell(value: Any) -> str:
    return "-" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)


def _span(interval: Row) -> str:
    ends = interval["start_s"], interval["end_s"]
    return " to ".join(_time(seconds, 2 if seconds % 1 else 0) for seconds in ends)


def _time(seconds: float, decimals: int) -> str:
    minutes, seconds = divmod(round(seconds, decimals), 60)
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:0{3 + decimals if decimals else 2}.{decimals}f}"
