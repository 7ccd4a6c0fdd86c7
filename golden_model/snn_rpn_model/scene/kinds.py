"""The six kinds of road user: their sizes, speeds and looks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

GLASS, TYRE, HUB, SKIN = 0.07, 0.04, 0.5, 0.4  # reflectances


class Part(NamedTuple):
    """Corners are (x, y, x, y, ...) as shares of the object's box, y down. The object faces right."""

    shape: str  # a method of Pillow's ImageDraw
    reflectance: float
    corners: tuple[float, ...]


def _panes(count: int, left: float, right: float, top: float, bottom: float, reflectance: float) -> list[Part]:
    pitch = (right - left) / count
    starts = (left + n * pitch for n in range(count))
    return [Part("rectangle", reflectance, (x, top, x + 0.85 * pitch, bottom)) for x in starts]


def _wheels(centres: tuple[float, ...], radius_x: float, radius_y: float) -> list[Part]:
    y = 1 - radius_y
    return [
        Part("ellipse", shade, (x - size * radius_x, y - size * radius_y, x + size * radius_x, y + size * radius_y))
        for x in centres
        for shade, size in ((TYRE, 1), (HUB, 0.45))
    ]


def _car(paint: float, phase: float) -> list[Part]:
    return [
        Part("polygon", paint, (0, 0.85, 0, 0.4, 0.1, 0.35, 0.22, 0, 0.62, 0, 0.76, 0.35, 1, 0.45, 1, 0.85)),
        Part("polygon", GLASS, (0.17, 0.4, 0.26, 0.12, 0.6, 0.12, 0.7, 0.4)),
        Part("rectangle", paint, (0.42, 0.1, 0.46, 0.42)),
        Part("rectangle", 0.6 * paint, (0.44, 0.42, 0.46, 0.85)),
        *_wheels((0.2, 0.8), 0.09, 0.18),
    ]


def _van(paint: float, phase: float) -> list[Part]:
    return [
        Part("polygon", paint, (0, 0.87, 0, 0, 0.78, 0, 0.9, 0.4, 1, 0.5, 1, 0.87)),
        *_panes(2, 0.35, 0.82, 0.12, 0.42, GLASS),
        Part("rectangle", 0.6 * paint, (0.3, 0.05, 0.32, 0.87)),
        *_wheels((0.18, 0.8), 0.075, 0.14),
    ]


def _truck(paint: float, phase: float) -> list[Part]:
    return [
        Part("rectangle", TYRE, (0.02, 0.7, 0.95, 0.85)),
        Part("rectangle", 0.65 * paint, (0, 0, 0.73, 0.72)),
        *_panes(4, 0.02, 0.73, 0.04, 0.68, paint),
        Part("polygon", paint, (0.77, 0.87, 0.77, 0.2, 0.95, 0.2, 1, 0.5, 1, 0.87)),
        Part("rectangle", GLASS, (0.83, 0.28, 0.94, 0.5)),
        *_wheels((0.18, 0.86), 0.06, 0.13),
    ]


def _bus(paint: float, phase: float) -> list[Part]:
    return [
        Part("rectangle", paint, (0, 0, 1, 0.88)),
        *_panes(5, 0.04, 0.86, 0.18, 0.45, GLASS),
        Part("rectangle", GLASS, (0.88, 0.18, 0.96, 0.8)),
        *_wheels((0.22, 0.76), 0.05, 0.14),
    ]


def _bike(paint: float, phase: float) -> list[Part]:
    return [
        *_wheels((0.19, 0.81), 0.19, 0.2),
        Part("polygon", TYRE, (0.15, 0.55, 0.8, 0.45, 0.6, 0.82, 0.35, 0.82)),
        Part("polygon", paint, (0.3, 0.55, 0.42, 0.15, 0.6, 0.17, 0.78, 0.45, 0.55, 0.4, 0.55, 0.75)),
        Part("ellipse", SKIN, (0.45, 0, 0.65, 0.18)),
    ]


def _person(paint: float, phase: float) -> list[Part]:
    stride = 0.35 * math.sin(phase)
    return [
        *(
            Part("polygon", GLASS, (0.25, 0.5, 0.75, 0.5, foot + 0.15, 1, foot - 0.15, 1))
            for foot in (0.5 - stride, 0.5 + stride)
        ),
        Part("ellipse", paint, (0, 0.14, 1, 0.62)),
        Part("ellipse", SKIN, (0.28, 0, 0.72, 0.16)),
    ]


@dataclass(frozen=True)
class Kind:
    size: tuple[float, float]  # in car lengths and car heights
    speeds_m_s: tuple[float, float]
    lanes: tuple[float, ...]  # in car heights from the middle of the road
    parts: Callable[[float, float], list[Part]]  # for a reflectance of its paint and a phase of its gait
    walks: bool = False  # so it has a gait, and no lamps


_ROAD = (0.4, 1.2)
CAR = Kind((1, 1), (9, 19), _ROAD, _car)
VAN = Kind((1.15, 1.25), (9, 16), _ROAD, _van)
TRUCK = Kind((1.7, 1.6), (8, 14), _ROAD, _truck)
BUS = Kind((2.4, 1.6), (7, 12), _ROAD, _bus)
BIKE = Kind((0.45, 0.85), (5, 12), (1.9,), _bike)
PERSON = Kind((0.15, 0.9), (1.1, 1.8), (2.9,), _person, walks=True)
