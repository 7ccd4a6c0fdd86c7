"""Lines and zones, in the boxes' pixels. Each says how far a point is from it, and on which side."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from snn_rpn_model.spec.errors import UserError

MAX_COORDINATE = 1e8  # leaves room for a map's grid in metres
DIRECTIONS = ("right", "down right", "down", "down left", "left", "up left", "up", "up right")

Point: TypeAlias = tuple[float, float]
Shapes: TypeAlias = Iterable[ArrayLike] | Mapping[str, ArrayLike]  # by name, or else they are numbered


@dataclass(frozen=True)
class Line:
    """A segment. Forward is from left to right, for someone who stands at `start` and looks at `end`."""

    name: str
    start: Point
    end: Point

    @property
    def points(self) -> tuple[Point, ...]:
        return self.start, self.end

    @property
    def normal(self) -> Point:
        """One pixel forward."""
        length = math.dist(self.start, self.end)
        return (self.start[1] - self.end[1]) / length, (self.end[0] - self.start[0]) / length

    def way(self, direction: str) -> str:
        """Where forward or backward leads in the picture, such as "down"."""
        eighths = round(math.atan2(self.normal[1], self.normal[0]) / (math.pi / 4))
        return DIRECTIONS[(eighths + 4 * (direction == "backward")) % 8]

    def distance(self, x: NDArray, y: NDArray) -> NDArray:
        """From the whole straight line; positive on the side that forward leads to."""
        (x1, y1), (x2, y2) = self.points
        return ((x2 - x1) * (y - y1) - (y2 - y1) * (x - x1)) / math.dist(self.start, self.end)

    def clearance(self, w: NDArray, h: NDArray) -> NDArray:
        """The distance of a box's centre at which the box no longer touches the line."""
        return (abs(self.normal[0]) * w + abs(self.normal[1]) * h) / 2

    def spans(self, x: float, y: float) -> bool:
        """Whether a point of the straight line lies between the ends."""
        (x1, y1), (x2, y2) = self.points
        return (x - x1) * (x2 - x1) + (y - y1) * (y2 - y1) >= 0 >= (x - x2) * (x2 - x1) + (y - y2) * (y2 - y1)


@dataclass(frozen=True)
class Zone:
    """A polygon."""

    name: str
    points: tuple[Point, ...]

    def distance(self, x: NDArray, y: NDArray) -> NDArray:
        """From the outline; positive inside. Zones that share an edge share no point."""
        inside, nearest = np.zeros(len(x), bool), np.full(len(x), np.inf)
        for (x1, y1), (x2, y2) in _edges(self.points):
            across, down = x2 - x1, y2 - y1
            inside ^= ((y1 > y) != (y2 > y)) & (((x - x1) * down - (y - y1) * across) * down < 0)
            along = (((x - x1) * across + (y - y1) * down) / (across**2 + down**2)).clip(0, 1)
            nearest = np.minimum(nearest, (x - x1 - along * across) ** 2 + (y - y1 - along * down) ** 2)
        return np.where(inside, 1, -1) * np.sqrt(nearest).clip(1e-9)

    def clearance(self, w: NDArray, h: NDArray) -> NDArray:
        return np.minimum(w, h) / 2


def as_lines(shapes: Shapes) -> list[Line]:
    lines = []
    for name, numbers in _named(shapes, "line"):
        if len(numbers) != 4:
            raise UserError(f"{name} needs four numbers, X1,Y1,X2,Y2, not {len(numbers)}")
        x1, y1, x2, y2 = numbers
        if (x1, y1) == (x2, y2):
            raise UserError(f"both ends of {name} are at {x1:g},{y1:g}; give two points, as X1,Y1,X2,Y2")
        lines.append(Line(name, (x1, y1), (x2, y2)))
    return lines


def as_zones(shapes: Shapes) -> list[Zone]:
    zones = []
    for name, numbers in _named(shapes, "zone"):
        if len(numbers) == 4:
            x, y, w, h = numbers
            if w <= 0 or h <= 0:
                raise UserError(f"{name} is X,Y,W,H, so its last two numbers must be above 0")
            numbers = [x, y, x + w, y, x + w, y + h, x, y + h]
        if len(numbers) < 6 or len(numbers) % 2:
            raise UserError(f"{name} needs X,Y,W,H, or the X,Y of three or more corners, not {len(numbers)} numbers")
        points = tuple(zip(numbers[::2], numbers[1::2], strict=True))
        edges = _edges(points)
        if any(_parts(one, *other) and _parts(other, *one) for one in edges for other in edges):
            raise UserError(f"the edges of {name} cross; give its corners in their order around it")
        if not sum(x1 * y2 - x2 * y1 for (x1, y1), (x2, y2) in edges):
            raise UserError(f"{name} has no area; give corners that are not all in a row")
        zones.append(Zone(name, points))
    return zones


def as_numbers(given: Any, name: str) -> list[float]:
    """Flat, or in pairs."""
    try:
        numbers = np.array(given, float)
    except (TypeError, ValueError):
        raise UserError(f"{name} must be numbers, not {given!r}") from None
    if not numbers.ndim:
        raise UserError(f"{name} is the single number {given!r}; give a list of them, as in [(0, 90, 240, 90)]")
    if not (np.abs(numbers) <= MAX_COORDINATE).all():
        raise UserError(f"the numbers of {name} must lie within ±{MAX_COORDINATE:,.0f}")
    return numbers.ravel().tolist()


def _named(shapes: Shapes, kind: str) -> list[tuple[str, list[float]]]:
    if not isinstance(shapes, Mapping):
        shapes = {f"{kind} {number}": shape for number, shape in enumerate(shapes, 1)}
    for name in shapes:
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise UserError(f"the name of a {kind} must be printable text, not {name!r}")
    return [(name, as_numbers(shape, name)) for name, shape in shapes.items()]


def _edges(points: tuple[Point, ...]) -> list[tuple[Point, Point]]:
    return [(start, end) for start, end in zip(points, points[1:] + points[:1], strict=True) if start != end]


def _parts(edge: tuple[Point, Point], one: Point, other: Point) -> bool:
    """Whether two points lie on opposite sides of an edge's straight line."""
    (x1, y1), (x2, y2) = edge
    return math.prod((x2 - x1) * (y - y1) - (y2 - y1) * (x - x1) for x, y in (one, other)) < 0
