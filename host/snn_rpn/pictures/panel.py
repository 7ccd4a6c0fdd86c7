"""A picture of the sensor, enlarged, on which things are drawn in the sensor's pixels."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from snn_rpn.pictures.lettering import lettering, line_px
from snn_rpn_model.spec.view import Region

LEAST_FONT_PX = 14
FREE, BOXED, TAGGED = range(3)

Point = tuple[float, float]
Edges = tuple[int, int, int, int]  # left, top, right and bottom in the panel; the last two lie just outside


@dataclass(frozen=True)
class Zoom:
    """A region is enlarged by a whole number, until its longer side reaches `least_px`."""

    region: Region
    least_px: int

    @cached_property
    def scale(self) -> int:
        return -(-self.least_px // max(self.region[2:]))

    @cached_property
    def size(self) -> tuple[int, int]:
        return self.region[2] * self.scale, self.region[3] * self.scale

    @cached_property
    def font_px(self) -> int:
        return max(max(self.size) // 80, LEAST_FONT_PX)

    @cached_property
    def stroke_px(self) -> int:
        return self.font_px // 7

    @cached_property
    def row_px(self) -> int:
        """Of a caption."""
        return line_px(self.font_px) + 8

    def point(self, x: float, y: float) -> tuple[int, int]:
        return round((x - self.region[0]) * self.scale), round((y - self.region[1]) * self.scale)

    def edges(self, x: float, y: float, w: float, h: float) -> Edges:
        return *self.point(x, y), *self.point(x + w, y + h)


class Panel:
    def __init__(self, zoom: Zoom, pixels: NDArray[np.uint8]) -> None:
        """`pixels` are those of the region."""
        self.zoom = zoom
        self.image = Image.fromarray(pixels).resize(zoom.size, Image.Resampling.NEAREST)
        self.draw = ImageDraw.Draw(self.image)
        self._taken = np.zeros(zoom.size[::-1], np.uint8)

    def outline(self, edges: Edges, ink: int, width: int | None = None, is_inside: bool = False) -> Edges:
        """By default around the box, so that it does not hide a small object. Gives its outer edges."""
        width = width or self.zoom.stroke_px
        out = 0 if is_inside else width
        left, top = max(edges[0] - out, 0), max(edges[1] - out, 0)
        right, bottom = min(edges[2] + out, self.image.width), min(edges[3] + out, self.image.height)
        if left < right and top < bottom:
            self.draw.rectangle((left, top, right - 1, bottom - 1), outline=ink, width=width)
            if not is_inside:
                taken = self._taken_at((left, top, right, bottom))
                np.maximum(taken, BOXED, out=taken)
        return left, top, right, bottom

    def outline_all(self, boxes: np.ndarray, ink: int, is_inside: bool = False) -> None:
        for region in boxes[list("xywh")].tolist():
            self.outline(self.zoom.edges(*region), ink, is_inside=is_inside)

    def segment(self, start: Point, end: Point, ink: int) -> NDArray | None:
        """Draws the part that lies in the panel, and gives its two ends there."""
        first, last = (np.array([start, end], float) - self.zoom.region[:2]) * self.zoom.scale
        way, low, high = last - first, 0.0, 1.0
        for at, step, side in zip(first, way, self.zoom.size, strict=True):
            if step:
                enters, leaves = sorted((-at / step, (side - at) / step))
                low, high = max(low, enters), min(high, leaves)
            elif not 0 <= at <= side:
                return None
        if low >= high:
            return None
        ends = first + np.outer([low, high], way)
        self.draw.line(ends.round().ravel().tolist(), ink, self.zoom.stroke_px)
        return ends

    @contextmanager
    def sparing_small(self, boxes: Iterable[Edges]) -> Iterator[None]:
        """What is drawn meanwhile goes behind those boxes that a line would fill."""
        small = [box for box in boxes if 0 < min(box[2] - box[0], box[3] - box[1]) <= self.zoom.font_px]
        kept = [self.image.crop(box) for box in small]
        yield
        for content, box in zip(kept, small, strict=True):
            self.image.paste(content, box[:2])

    def tag(self, texts: Sequence[str], edges: Edges, ink: int, is_filled: bool = True) -> None:
        """Puts the first text that has room by a box. Only the last may cover another box, and none a tag."""
        left, top, right, bottom = edges
        for text, may_cover in [*((text, FREE) for text in texts), (texts[-1], BOXED)]:
            tile = lettering(text, self.zoom.font_px, ink, is_filled)
            rows = [top - tile.height, bottom] if top >= tile.height else [bottom]
            beside = [(right, top), (left - tile.width, top), (left, top)]
            for corner in [(x, y) for y in rows for x in (left, right - tile.width)] + beside:
                if self._taken_at(place := self._fitted(tile, corner)).max() <= may_cover:
                    self._put(tile, place)
                    return

    def tag_at(self, text: str, centre: NDArray, ink: int) -> None:
        tile = lettering(text, self.zoom.font_px, ink, True)
        self._put(tile, self._fitted(tile, (centre[0] - tile.width / 2, centre[1] - tile.height / 2)))

    def _fitted(self, tile: Image.Image, corner: Point) -> Edges:
        x = max(min(round(corner[0]), self.image.width - tile.width), 0)
        y = max(min(round(corner[1]), self.image.height - tile.height), 0)
        return x, y, x + tile.width, y + tile.height

    def _taken_at(self, place: Edges) -> NDArray[np.uint8]:
        left, top, right, bottom = place
        return self._taken[top:bottom, left:right]

    def _put(self, tile: Image.Image, place: Edges) -> None:
        self.image.paste(tile, place[:2])
        self._taken_at(place).fill(TAGGED)
