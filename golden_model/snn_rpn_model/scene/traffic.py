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
MIX = (CAR, CAR, BIKE, VAN, PERSON, CAR, TRUCK, CAR, BUS, CAR, BIKE, CAR, VAN, CAR)


@dataclass(frozen=True)
class Mover:
    kind: Kind
    w: int
    h: int
    lane: float  # larger is nearer; the near side of the road drives to the left
    velocity_px_s: float
    middle_s: float  # when its centre passes the middle column
    middle_x: float  # its top-left corner at that time
    middle_y: float
    paint: float

    def corner(self, t_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        travelled = self.velocity_px_s * (t_s - self.middle_s)
        return self.middle_x + travelled, self.middle_y + ROAD_SLOPE * travelled

    def seconds_to_leave(self, margin_px: float = 0) -> float:
        """From the middle, until all of it is `margin_px` past the border."""
        return (self.middle_x + self.w + margin_px) / abs(self.velocity_px_s)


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
    return sorted(movers, key=lambda mover: mover.lane)


def _draw_mover(spec: SceneSpec, kind: Kind, middle_s: float, rng: np.random.Generator) -> Mover:
    car_w, car_h = (side * spec.zoom for side in spec.car_px)
    w, h = (max(round(side * rng.uniform(0.92, 1.08)), 1) for side in np.multiply(kind.size, (car_w, car_h)))
    side = rng.choice([-1, 1])
    lane = side * rng.choice(kind.lanes)
    velocity_px_s = -side * rng.uniform(*kind.speeds_m_s) * car_w / CAR_LENGTH_M
    paint = rng.uniform(*((0.08, 0.14), (0.35, 0.7))[rng.integers(2)])  # darker or lighter than the road
    x, y = (spec.width - w) / 2, ROAD_ROW * spec.height + lane * car_h - h
    return Mover(kind, w, h, lane, velocity_px_s, middle_s, x, y, paint)


def _keep_behind(mover: Mover, ahead: Mover) -> Mover:
    """Delays a vehicle so that it reaches neither border before the one ahead has cleared it."""
    clear_s = []
    for border in (-1, 1):
        tail_s = ahead.middle_s + (border * (ahead.middle_x + ahead.w / 2) + ahead.w / 2) / abs(ahead.velocity_px_s)
        nose_s = (border * (mover.middle_x + mover.w / 2) - mover.w / 2) / abs(mover.velocity_px_s)
        clear_s.append(tail_s + HEADWAY_S - nose_s)
    return replace(mover, middle_s=max(mover.middle_s, *clear_s))
