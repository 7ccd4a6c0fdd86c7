"""What a scene holds, the six that stand in for the recordings of the paper's Table I, and some harder ones."""

from dataclasses import dataclass, replace
from typing import Any

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError

DAVIS_WIDTH = 240


@dataclass(frozen=True, kw_only=True)
class SceneSpec:
    """With `objects_per_minute=0` there is only noise."""

    width: int = 240
    height: int = 180
    duration_s: float = 10.0
    frame_ms: float = Config.frame_ms  # of the labels
    seed: int = 0
    car_px: tuple[float, float] = (40, 20)  # a mean car on a sensor 240 pixels wide; a wider one magnifies it
    night: bool = False
    objects_per_minute: float = 60.0
    noise_hz: float = 0.04  # per pixel
    hot_pixels: int = 4
    hot_pixel_hz: float = 100.0
    stop_s: float = 0.0  # for which each road user stands still on its way
    walkers_per_minute: float = 0.0  # more people, who go both ways on one pavement
    poles: int = 0
    trees: int = 0
    lamps: int = 0
    wake_ms: float = 0.0  # added to a pixel's time constant, so that events trail each object

    def __post_init__(self) -> None:
        Config(width=self.width, height=self.height, frame_ms=self.frame_ms)  # has the same limits
        if not (self.duration_s > 0 and min(self.car_px) > 0):
            raise UserError(f"duration_s = {self.duration_s} and car_px = {self.car_px} must be above 0")
        for name, value in vars(self).items():
            if name != "car_px" and not value >= 0:
                raise UserError(f"{name} = {value} must be 0 or more")

    @property
    def zoom(self) -> float:
        return self.width / DAVIS_WIDTH


def _night(**settings: Any) -> SceneSpec:
    return SceneSpec(night=True, noise_hz=0.06, **settings)


# Durations and car sizes are the table's. The amount of traffic is what gives its event counts.
TABLE_I = {
    "50m-day": SceneSpec(duration_s=58.9898, car_px=(40, 20), objects_per_minute=9, seed=1),
    "50m-night": _night(duration_s=59.9599, car_px=(38, 18), objects_per_minute=12, seed=2),
    "100m-day": SceneSpec(duration_s=60.0291, car_px=(28, 14), objects_per_minute=11, seed=3),
    "100m-night": _night(duration_s=59.9599, car_px=(27, 14), objects_per_minute=11, seed=4),
    "150m-day": SceneSpec(duration_s=58.9897, car_px=(19, 11), objects_per_minute=20, seed=5),
    "150m-night": _night(duration_s=59.9593, car_px=(19, 11), objects_per_minute=14, seed=6),
}

# The same traffic, with one thing each that makes a real street hard.
_STREET = SceneSpec(duration_s=30, objects_per_minute=30, seed=7)
STREETS = {
    "plain": _STREET,
    "stops": replace(_STREET, stop_s=2),
    "crossings": replace(_STREET, walkers_per_minute=12),
    "poles": replace(_STREET, poles=2),
    "foliage": replace(_STREET, trees=3),
    "lamps": replace(_STREET, lamps=3),
    "wakes": replace(_STREET, wake_ms=30),
}
