"""Who crosses the scene, where and when."""

import math
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from snn_rpn_model.scene.kinds import BIKE, BUS, CAR, PERSON, TRUCK, VAN, Kind
from snn_rpn_model.scene.settings import SceneSpec

CAR_LENGTH_M = 4.4
ROAD_ROW = 0.55  # of the sensor's height
ROAD_SLOPE = 0.03  # no real road lies along the pixel rows
HEADWAY_S = 0.6
BRAKING_S = 1.0  # to come to a stop, and again to regain speed
STOP_LINE = 1 / 6  # of the sensor's width, before its middle
MIX = (CAR, CAR, BIKE, VAN, PERSON, CAR, TRUCK, CAR, BUS, CAR, BIKE, CAR, VAN, CAR)


@dataclass(frozen=True)
class Mover:
    kind: Kind
    w: int
    h: int
    lane: float  # larger is nearer; the near side of the road drives to the left
    velocity_px_s: float
    middle_s: float  # when its centre passes the middle column, or would with no stop
    middle_x: float  # its top-left corner at that time
    middle_y: float
    paint: float
    stop_s: float = 0  # for which it stands still

    @property
    def delay_s(self) -> float:
        """What its stop costs in all."""
        return self.stop_s + BRAKING_S if self.stop_s else 0

    def moving_s(self, t_s: np.ndarray) -> np.ndarray:
        """When it would be at the same place with no stop."""
        if not self.stop_s:
            return t_s
        at_line_s = self.middle_s - STOP_LINE * (2 * self.middle_x + self.w) / abs(self.velocity_px_s)
        braked_s = t_s - (at_line_s - BRAKING_S / 2)
        return t_s - _ramp_s(braked_s) + _ramp_s(braked_s - self.delay_s)

    def corner(self, t_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        travelled = self.velocity_px_s * (self.moving_s(t_s) - self.middle_s)
        return self.middle_x + travelled, self.middle_y + ROAD_SLOPE * travelled

    def seconds_to_leave(self, margin_px: float = 0) -> float:
        """From the middle, until all of it is `margin_px` past the border."""
        return (self.middle_x + self.w + margin_px) / abs(self.velocity_px_s)


def _ramp_s(t_s: np.ndarray) -> np.ndarray:
    """The time lost by braking evenly from time 0, and then standing."""
    return np.clip(t_s, 0, BRAKING_S) ** 2 / (2 * BRAKING_S) + np.maximum(t_s - BRAKING_S, 0)


def plan_traffic(spec: SceneSpec, rng: np.random.Generator) -> list[Mover]:
    """From the farthest to the nearest."""
    count = math.ceil(spec.objects_per_minute * spec.duration_s / 60)
    times_s = np.sort(rng.uniform(0, spec.duration_s, count))
    kinds = list(islice(cycle(MIX), count))
    ahead: dict[float, Mover] = {}
    movers = []
    for middle_s, which in zip(times_s, rng.permutation(count), strict=True):
        mover = _draw_mover(spec, kinds[which], middle_s, rng)
        if mover.lane in ahead and not mover.kind.walks:
            mover = _keep_behind(mover, ahead[mover.lane])
        ahead[mover.lane] = mover
        movers.append(mover)
    walkers = math.ceil(spec.walkers_per_minute * spec.duration_s / 60)
    movers += [_draw_walker(spec, way=(-1) ** n, rng=rng) for n in range(walkers)]
    return sorted(movers, key=lambda mover: mover.lane)


def _draw_mover(spec: SceneSpec, kind: Kind, middle_s: float, rng: np.random.Generator) -> Mover:
    car_w, car_h = (side * spec.zoom for side in spec.car_px)
    w, h = (max(round(side * rng.uniform(0.92, 1.08)), 1) for side in np.multiply(kind.size, (car_w, car_h)))
    side = rng.choice([-1, 1])
    lane = side * rng.choice(kind.lanes)
    velocity_px_s = -side * rng.uniform(*kind.speeds_m_s) * car_w / CAR_LENGTH_M
    paint = rng.uniform(*((0.08, 0.14), (0.35, 0.7))[rng.integers(2)])  # darker or lighter than the road
    x, y = (spec.width - w) / 2, ROAD_ROW * spec.height + lane * car_h - h
    return Mover(kind, w, h, lane, velocity_px_s, middle_s, x, y, paint, spec.stop_s)


def _draw_walker(spec: SceneSpec, way: int, rng: np.random.Generator) -> Mover:
    """On the near pavement, whichever way it goes."""
    walker = _draw_mover(spec, PERSON, rng.uniform(0, spec.duration_s), rng)
    lane = abs(walker.lane) + rng.uniform(-0.2, 0.2)
    y = walker.middle_y + (lane - walker.lane) * spec.car_px[1] * spec.zoom
    return replace(walker, lane=lane, middle_y=y, velocity_px_s=way * abs(walker.velocity_px_s))


def _keep_behind(mover: Mover, ahead: Mover) -> Mover:
    """Delays a vehicle so that it reaches neither border before the one ahead has cleared it."""
    clear_s = []
    for border in (-1, 1):
        tail_s = ahead.middle_s + (border * (ahead.middle_x + ahead.w / 2) + ahead.w / 2) / abs(ahead.velocity_px_s)
        nose_s = (border * (mover.middle_x + mover.w / 2) - mover.w / 2) / abs(mover.velocity_px_s)
        clear_s.append(tail_s + ahead.delay_s + HEADWAY_S - nose_s)
    return replace(mover, middle_s=max(mover.middle_s, *clear_s))
