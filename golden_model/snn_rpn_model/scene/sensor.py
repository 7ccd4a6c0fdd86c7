"""The event camera: each pixel reports when its low-passed log intensity has moved by its own threshold."""

import math

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.compiling import njit
from snn_rpn_model.scene.scenery import behind_poles, plan_fixtures
from snn_rpn_model.scene.settings import SceneSpec
from snn_rpn_model.scene.sprites import POSES, Course, Sprite, draw_background, draw_sprite
from snn_rpn_model.scene.traffic import Mover
from snn_rpn_model.spec.formats import EVENT, Events

STEP_US = 2500  # the fastest car moves under half of a DAVIS240's pixel; event times are interpolated within a step
CONTRAST = 0.3
MISMATCH = 0.12  # standard deviation of the log of a pixel's thresholds
GAIT_HZ = 0.9
# At night the dark current is a larger share of the signal, and the photoreceptor is slower.
DARK_LEVEL = {False: 0.02, True: 0.15}
PHOTORECEPTOR_US = {False: 1000, True: 6000}

PIXEL = np.dtype([*((name, "f4") for name in ("level", "memory", "on", "off")), ("step", "i4")])
# One object at one step: its pose's place in the atlas, and the pixels to update, which include its wake.
PLACEMENT = np.dtype(
    [("x", "f4"), ("y", "f4")]
    + [(name, "i4") for name in ("step", "start", "columns", "rows", "left", "right", "top", "bottom")]
)


def record(spec: SceneSpec, movers: list[Mover], rng: np.random.Generator) -> Events:
    noise_rng, pixel_rng, looks_rng, scenery_rng = rng.spawn(4)
    events = _noise(spec, noise_rng)
    if movers or spec.trees or spec.lamps:
        background = draw_background(spec, looks_rng)
        steps = np.arange(math.ceil(spec.duration_s * 1e6 / STEP_US) + 1)
        fixtures = plan_fixtures(spec, steps * STEP_US / 1e6, scenery_rng)
        sprites = [fixture.sprite for fixture in fixtures] + [draw_sprite(mover, spec, looks_rng) for mover in movers]
        each = [_place(spec, steps, fixture, margins=(1, 1)) for fixture in fixtures]
        each += [_place_mover(spec, *pair) for pair in zip(movers, sprites[len(fixtures) :], strict=True)]
        atlas = np.concatenate([sprite.layers.reshape(-1, 2) for sprite in sprites])
        for placed, start in zip(each, np.cumsum([0, *(sprite.layers.size // 2 for sprite in sprites)]), strict=False):
            placed["start"] += start
        placements = np.concatenate(each)
        placements = placements[np.argsort(placements["step"], kind="stable")]  # stays in order of depth
        dark, follow = DARK_LEVEL[spec.night], 1 - math.exp(-STEP_US / _time_constant_us(spec))
        pixels = _pixels(np.log(background + dark), pixel_rng)
        seen = _watch(placements, atlas, background, pixels, dark, follow)
        events = np.concatenate([events, seen[~behind_poles(spec)[seen["x"]]]])
    order = np.argsort(events["t"], kind="stable")
    return events.take(order[: np.count_nonzero(events["t"] < spec.duration_s * 1e6)])


def _noise(spec: SceneSpec, rng: np.random.Generator) -> Events:
    """Poisson events from every pixel, and many more from a few hot ones."""
    pixels = spec.width * spec.height
    hot = np.repeat(rng.integers(pixels, size=spec.hot_pixels), rng.poisson(spec.hot_pixel_hz * spec.duration_s))
    sources = np.concatenate([hot, rng.integers(pixels, size=rng.poisson(spec.noise_hz * spec.duration_s * pixels))])
    events = np.empty(len(sources), EVENT)
    events["t"] = rng.uniform(0, spec.duration_s * 1e6, len(events))
    events["y"], events["x"] = np.divmod(sources, spec.width)
    events["p"] = rng.integers(2, size=len(events))
    return events


def _pixels(level: NDArray, rng: np.random.Generator) -> NDArray[np.void]:
    pixels = np.zeros(level.shape, PIXEL)
    pixels["on"], pixels["off"] = CONTRAST * rng.lognormal(0, MISMATCH, (2, *level.shape))
    pixels["level"], pixels["step"] = level, -1
    pixels["memory"] = level + rng.uniform(-pixels["on"], pixels["off"]) / 2  # as earlier traffic would leave it
    return pixels


def _time_constant_us(spec: SceneSpec) -> float:
    return PHOTORECEPTOR_US[spec.night] + 1000 * spec.wake_ms


def _place_mover(spec: SceneSpec, mover: Mover, sprite: Sprite) -> NDArray[np.void]:
    wake_px = 1 + math.ceil(abs(mover.velocity_px_s) * (STEP_US + 5 * _time_constant_us(spec)) / 1e6)
    span_s = mover.seconds_to_leave(sprite.margin_x + wake_px)
    first_s, last_s = max(mover.middle_s - span_s, 0), min(mover.middle_s + mover.delay_s + span_s, spec.duration_s)
    steps = np.arange(int(first_s * 1e6 / STEP_US), math.ceil(last_s * 1e6 / STEP_US) + 1)
    t_s = steps * STEP_US / 1e6
    x, y = mover.corner(t_s)
    pose = (mover.moving_s(t_s) * GAIT_HZ * POSES).astype(int) % len(sprite.layers)
    margins = (wake_px, 1) if mover.velocity_px_s > 0 else (1, wake_px)
    return _place(spec, steps, Course(sprite, x - sprite.margin_x, y - sprite.margin_y, pose), margins)


def _place(spec: SceneSpec, steps: NDArray, course: Course, margins: tuple[int, int]) -> NDArray[np.void]:
    """`margins` are the further columns to update, on the left and on the right."""
    (_, rows, columns, _), x, y = course.sprite.layers.shape, course.x, course.y
    placed = np.empty(len(steps), PLACEMENT)
    placed["step"], placed["x"], placed["y"], placed["columns"], placed["rows"] = steps, x, y, columns, rows
    placed["start"] = course.pose * rows * columns
    placed["left"], placed["right"] = np.clip([x - margins[0], x + columns + margins[1]], 0, spec.width)
    placed["top"], placed["bottom"] = np.clip([y, y + rows + 1], 0, spec.height)
    return placed


@njit(cache=True, nogil=True)
def _watch(
    placements: NDArray, atlas: NDArray, background: NDArray, pixels: NDArray, dark: float, follow: float
) -> Events:
    events, count = np.empty(1 << 16, EVENT), 0
    image = background.copy()
    first = 0
    while first < len(placements):
        stop = first
        while stop < len(placements) and placements[stop]["step"] == placements[first]["step"]:
            _paint(image, placements[stop], atlas)
            stop += 1
        for placed in placements[first:stop]:
            # No change of light in these scenes is worth 32 events.
            room = 32 * (placed["right"] - placed["left"]) * (placed["bottom"] - placed["top"])
            if count + room > len(events):
                events = np.concatenate((events[:count], np.empty(count + room, EVENT)))
            count = _respond(placed, image, background, pixels, dark, follow, events, count)
        first = stop
    return events[:count]


@njit(cache=True, fastmath=True)
def _paint(image: NDArray, placed: np.void, atlas: NDArray) -> None:
    """Lays a sprite over the image. Bilinear weights give each pixel the mean over its area."""
    left, top = math.ceil(placed["x"]), math.ceil(placed["y"])
    right_share, lower_share = left - placed["x"], top - placed["y"]
    columns = placed["columns"]
    for y in range(max(top, 0), min(top + placed["rows"] - 1, image.shape[0])):
        for x in range(max(left, 0), min(left + columns - 1, image.shape[1])):
            upper = placed["start"] + (y - top) * columns + x - left
            own = through = 0.0
            for index, share in ((upper, 1 - lower_share), (upper + columns, lower_share)):
                near, far = atlas[np.uint64(index)], atlas[np.uint64(index + 1)]
                own += share * (near[0] + right_share * (far[0] - near[0]))
                through += share * (near[1] + right_share * (far[1] - near[1]))
            image[y, x] = own + through * image[y, x]


@njit(cache=True, fastmath=True)
def _respond(
    placed: np.void,
    image: NDArray,
    background: NDArray,
    pixels: NDArray,
    dark: float,
    follow: float,
    events: Events,
    count: int,
) -> int:
    """Steps the pixels around one object, and wipes the image for the next step."""
    step = placed["step"]
    for y in range(np.uint64(placed["top"]), np.uint64(placed["bottom"])):
        for x in range(np.uint64(placed["left"]), np.uint64(placed["right"])):
            pixel = pixels[y, x]
            if pixel["step"] == step:
                continue
            pixel["step"] = step
            before, light = pixel["level"], np.log(np.float32(image[y, x] + dark))
            image[y, x] = background[y, x]
            if step == 0:  # the camera was already running, so what is in view has not just appeared
                pixel["level"], pixel["memory"] = light, pixel["memory"] + light - before
                continue
            level = pixel["level"] = before + follow * (light - before)
            while level - pixel["memory"] > pixel["on"] or pixel["memory"] - level > pixel["off"]:
                rises = level > pixel["memory"]
                pixel["memory"] += pixel["on"] if rises else -pixel["off"]
                share = min(max((pixel["memory"] - before) / (level - before + 1e-12), 0), 1)
                event = events[count]
                event["t"], event["x"], event["y"], event["p"] = (step - 1 + share) * STEP_US, x, y, rises
                count += 1
    return count
