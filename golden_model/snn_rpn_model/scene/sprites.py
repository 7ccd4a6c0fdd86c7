"""How the background and each object look. Radiance 1 is a white surface in the scene's own light."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from snn_rpn_model.scene.settings import SceneSpec
from snn_rpn_model.scene.traffic import Mover

SUBPIXELS = 4
POSES = 32  # of a walker, per pair of steps
ROAD_REFLECTANCE = 0.22
LAMPS = ((0.97, 6.0), (0.02, 1.5))  # head and tail: place along the vehicle, and radiance
BEAM_GAIN = 1.5  # how much a headlight adds to the street lighting on the road
LEAF_REFLECTANCE = 0.12
FLICKER = (1, 1.4, 1, 0.6)  # a street lamp's radiance through one period


class Sprite(NamedTuple):
    """A pixel under it sees `own + through * (what lies behind)`."""

    layers: NDArray[np.float32]  # by pose, row, column, and then own and through
    margin_x: int  # around the object's box
    margin_y: int


class Course(NamedTuple):
    """A sprite's corner and pose at each of some times."""

    sprite: Sprite
    x: NDArray
    y: NDArray
    pose: NDArray


def draw_background(spec: SceneSpec, rng: np.random.Generator) -> NDArray[np.float32]:
    size = (spec.width, spec.height)
    return ROAD_REFLECTANCE * _mottle(size, 25 * spec.zoom, 0.2, rng) * _mottle(size, 2 * spec.zoom, 0.1, rng)


def draw_sprite(mover: Mover, spec: SceneSpec, rng: np.random.Generator) -> Sprite:
    lit = spec.night and not mover.kind.walks
    car_w, car_h = (side * spec.zoom for side in spec.car_px)
    margin_x, margin_y = (math.ceil(car_w), math.ceil(car_h / 3)) if lit else (1, 1)
    sheen = _mottle((mover.w, mover.h), car_w / 8, 0.15, rng)
    poses = []
    for phase in np.linspace(0, 2 * np.pi, POSES if mover.kind.walks else 1, endpoint=False):
        reflected, cover = _rasterise(mover, phase)
        margins = ((margin_y, margin_y), (margin_x, margin_x))
        own, through = np.pad(reflected * sheen, margins), 1 - np.pad(cover, margins)
        if lit:
            y, x = np.indices(own.shape) + 0.5 - np.reshape((margin_y, margin_x), (2, 1, 1))
            for place, radiance in LAMPS:
                own += radiance * _spot(x - place * mover.w, y - mover.h + 0.4 * car_h, car_h / 12, car_h / 12)
            through *= 1 + BEAM_GAIN * _spot(x - mover.w - 0.4 * car_w, y - mover.h, car_w / 4, car_h / 7)
        poses.append(np.stack([own, through], axis=-1))
    layers = np.array(poses, np.float32)
    return Sprite(layers if mover.velocity_px_s > 0 else layers[:, :, ::-1].copy(), margin_x, margin_y)


def draw_bough(side: int, spec: SceneSpec, rng: np.random.Generator) -> Sprite:
    """A round patch of leaves, with gaps."""
    y, x = np.indices((side, side)) + 0.5 - side / 2
    cover = (np.hypot(x, y) < side / 2) & (_mottle((side, side), 2 * spec.zoom, 1, rng) > 0.7)
    own = cover * LEAF_REFLECTANCE * _mottle((side, side), 2 * spec.zoom, 0.5, rng)
    return Sprite(np.stack([np.pad(own, 1), 1 - np.pad(cover, 1)], axis=-1, dtype=np.float32)[None], 1, 1)


def draw_lamp(side: int) -> Sprite:
    y, x = np.indices((side, side)) + 0.5 - side / 2
    own = np.multiply.outer(FLICKER, 3 * _spot(x, y, side / 5, side / 5))
    return Sprite(np.stack([own, np.ones_like(own)], axis=-1, dtype=np.float32), 0, 0)


def _rasterise(mover: Mover, phase: float) -> tuple[NDArray, NDArray]:
    """The light that the object sends to each pixel, and the share of the pixel that it covers."""
    size = (SUBPIXELS * mover.w, SUBPIXELS * mover.h)
    image = Image.new("F", size)
    for part in mover.kind.parts(mover.paint, phase):
        corners = np.rint(np.reshape(part.corners, (-1, 2)) * np.subtract(size, 1))
        getattr(ImageDraw.Draw(image), part.shape)(corners.ravel().tolist(), fill=part.reflectance)
    fine = np.asarray(image).reshape(mover.h, SUBPIXELS, mover.w, SUBPIXELS)
    return fine.mean(axis=(1, 3)), (fine > 0).mean(axis=(1, 3))


def _mottle(size: tuple[int, int], grain_px: float, depth: float, rng: np.random.Generator) -> NDArray[np.float32]:
    """A smooth random factor around 1."""
    coarse = rng.normal(0, depth, [math.ceil(side / grain_px) + 1 for side in size[::-1]]).astype(np.float32)
    return np.exp(np.asarray(Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)))


def _spot(dx: NDArray, dy: NDArray, radius_x: float, radius_y: float) -> NDArray:
    return np.exp(-((dx / radius_x) ** 2) - (dy / radius_y) ** 2)
