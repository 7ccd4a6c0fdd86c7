"""Totals of passages, in memory that does not grow with their number."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from snn_rpn.counting.places import Line, Zone

Row = dict[str, Any]
LINE_DIRECTIONS = ("forward", "backward")


class _Total:
    def __init__(self) -> None:
        self.count, self.seconds, self.longest_s = 0, 0.0, 0.0
        self.speeds: Counter[float] = Counter()  # they are rounded, so few differ

    def speed_figures(self, prefix: str = "") -> Row:
        """The mean, and the speed that 85% do not exceed."""
        mean = p85 = None
        if known := self.speeds.total():
            speeds = sorted(self.speeds)
            mean = round(sum(speed * self.speeds[speed] for speed in speeds) / known, 1)
            ranks = accumulate(self.speeds[speed] for speed in speeds)
            p85 = next(speed for speed, rank in zip(speeds, ranks, strict=True) if 100 * rank >= 85 * known)
        return {f"{prefix}mean_speed": mean, f"{prefix}p85_speed": p85}


class Tally:
    def __init__(self, lines: Sequence[Line], zones: Sequence[Zone]) -> None:
        self._lines, self._zones = lines, zones
        self._totals: defaultdict[tuple[str, str], _Total] = defaultdict(_Total)

    def add(self, row: Row, speed: float | None) -> None:
        total, seconds = self._totals[row["place"], row["direction"]], row["seconds"]
        total.count += 1
        if speed is not None:
            total.speeds[speed] += 1
        if seconds is not None:
            total.seconds += seconds
            total.longest_s = max(total.longest_s, seconds)

    def figures(self) -> Row:
        return {"lines": list(map(self._of_line, self._lines)), "zones": list(map(self._of_zone, self._zones))}

    def _of_line(self, line: Line) -> Row:
        figures: Row = {"name": line.name} | {way: self._totals[line.name, way].count for way in LINE_DIRECTIONS}
        for direction in LINE_DIRECTIONS:
            figures |= self._totals[line.name, direction].speed_figures(f"{direction}_")
        return figures

    def _of_zone(self, zone: Zone) -> Row:
        total = self._totals[zone.name, "inside"]
        return {
            "name": zone.name,
            "visits": total.count,
            "seconds": round(total.seconds, 3),
            "mean_seconds": round(total.seconds / total.count, 3) if total.count else None,
            "longest_seconds": total.longest_s if total.count else None,
        } | total.speed_figures()
