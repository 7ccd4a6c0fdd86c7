"""What has no label: boughs that sway in gusts, lamps that flicker, and poles that hide the traffic."""

import math

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.scene.settings import SceneSpec
from snn_rpn_model.scene.sprites import Course, draw_bough, draw_lamp

# Lengths are in pixels of a sensor 240 wide, and rows are shares of the sensor's height.
BOUGHS, BOUGH_PX, CROWN_PX, CROWN_ROW = 6, 14, 12, 0.14
SWAY_PX, SWAY_HZ, GUST_S = 2.5, (0.7, 1.6), 1.5
LAMP_PX, LAMP_ROW, LAMP_HZ = 14, 0.28, 100  # twice the mains' frequency
POLE_PX = 5


def plan_fixtures(spec: SceneSpec, t_s: NDArray, rng: np.random.Generator) -> list[Course]:
    trees = [_tree(spec, column, t_s, rng) for column in _spread(spec, spec.trees)]
    lamps = [_lamp(spec, column, t_s) for column in _spread(spec, spec.lamps)]
    return [bough for tree in trees for bough in tree] + lamps


def behind_poles(spec: SceneSpec) -> NDArray[np.bool_]:
    """By column."""
    distances = abs(np.arange(spec.width)[:, None] + 0.5 - _spread(spec, spec.poles))
    return (distances < POLE_PX * spec.zoom / 2).any(axis=1)


def _spread(spec: SceneSpec, count: int) -> NDArray:
    return np.arange(1, count + 1) * spec.width / (count + 1)


def _tree(spec: SceneSpec, column: float, t_s: NDArray, rng: np.random.Generator) -> list[Course]:
    """The boughs share the wind, but each has its own rhythm."""
    gusts = rng.uniform(0, 1, math.ceil(spec.duration_s / GUST_S) + 2) ** 2
    reach = SWAY_PX * spec.zoom * np.interp(t_s / GUST_S, np.arange(len(gusts)), gusts)
    side, boughs = math.ceil(BOUGH_PX * spec.zoom), []
    for _ in range(BOUGHS):
        x, y = (column, CROWN_ROW * spec.height) + rng.uniform(-1, 1, 2) * CROWN_PX * spec.zoom - side / 2
        sway = reach * np.sin(2 * np.pi * (rng.uniform(*SWAY_HZ) * t_s + rng.uniform()))
        boughs.append(Course(draw_bough(side, spec, rng), x + sway, y + sway / 3, np.zeros(len(t_s), int)))
    return boughs


def _lamp(spec: SceneSpec, column: float, t_s: NDArray) -> Course:
    side = math.ceil(LAMP_PX * spec.zoom)
    sprite = draw_lamp(side)
    x, y = (np.full(len(t_s), round(middle - side / 2)) for middle in (column, LAMP_ROW * spec.height))
    poses = len(sprite.layers)
    return Course(sprite, x, y, np.rint(t_s * LAMP_HZ * poses).astype(int) % poses)
