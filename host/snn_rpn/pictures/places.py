"""Lines and zones, with their running counts."""

import numpy as np
from PIL import Image

from snn_rpn.counting import Counter, Line, Zone
from snn_rpn.counting.tally import LINE_DIRECTIONS, Row
from snn_rpn.pictures.palette import GREY, WHITE
from snn_rpn.pictures.panel import Panel, Zoom
from snn_rpn.pictures.sheet import caption

ARROWS_AT = 0.12  # of the way along a line, where they hide little of what crosses it


class Places:
    def __init__(self, counter: Counter | None) -> None:
        self._lines, self._zones = (counter.lines, counter.zones) if counter else ([], [])
        self.rows = len(self._lines) + len(self._zones)

    def draw(self, panel: Panel, totals: Row) -> None:
        for zone, figures in zip(self._zones, totals["zones"], strict=True):
            _draw_zone(panel, zone, figures)
        for line, figures in zip(self._lines, totals["lines"], strict=True):
            _draw_line(panel, line, figures)

    def write_rows(self, sheet: Image.Image, zoom: Zoom, x: int, totals: Row) -> None:
        """At the foot of the sheet."""
        rows = [
            [(line.name, GREY), *((f"{figures[way]} {way} ({line.way(way)})", WHITE) for way in LINE_DIRECTIONS)]
            for line, figures in zip(self._lines, totals["lines"], strict=True)
        ] + [
            [
                (zone.name, GREY),
                (f"visits ended: {figures['visits']}", WHITE),
                (f"{figures['seconds']:.1f} s in all", WHITE),
            ]
            for zone, figures in zip(self._zones, totals["zones"], strict=True)
        ]
        for index, words in enumerate(rows, -len(rows)):
            caption(sheet, zoom, x, sheet.height + index * zoom.row_px, words)


def _draw_line(panel: Panel, line: Line, figures: Row) -> None:
    """An arrow leads to either side, and points at the number that went there."""
    if (ends := panel.segment(line.start, line.end, WHITE)) is None:
        return
    size, normal = panel.zoom.font_px, np.array(line.normal)
    root, along = ends[0] + ARROWS_AT * (ends[1] - ends[0]), np.array([normal[1], -normal[0]]) * size / 3
    for direction, way in zip(LINE_DIRECTIONS, (normal * size, -normal * size), strict=True):
        neck = root + 0.7 * way
        panel.draw.line([*root, *neck], WHITE, panel.zoom.stroke_px)
        panel.draw.polygon([*(neck - along), *(root + 1.3 * way), *(neck + along)], WHITE)
        text = str(figures[direction])
        panel.tag_at(text, root + way * (2.1 + abs(normal[0]) * 0.3 * (len(text) - 1)), WHITE)
    x, y = ends[1].round().astype(int).tolist()
    panel.tag([line.name], (x, y, x, y), WHITE, is_filled=False)


def _draw_zone(panel: Panel, zone: Zone, figures: Row) -> None:
    edges = [panel.segment(zone.points[index - 1], point, GREY) for index, point in enumerate(zone.points)]
    if corners := [end for ends in edges if ends is not None for end in ends.round().astype(int).tolist()]:
        x, y = min(corners, key=sum)
        panel.tag([f"{zone.name}: {figures['visits']}"], (x, y, x, y), GREY)
