"""The speed on an object's tag."""

import math
from dataclasses import dataclass

import numpy as np

from snn_rpn.counting.counter import KMH
from snn_rpn.counting.ground import Ground
from snn_rpn_model.spec.formats import Boxes

SPAN_US = 500_000  # of a trail, over which a speed is measured


@dataclass(frozen=True)
class Speeds:
    frame_us: int
    ground: Ground | None
    has_velocities: bool

    def text(self, path: Boxes) -> str:
        """`path` is one object's recent boxes. Nothing is said of one that has just appeared, or is in the sky."""
        if len(path) == 1:
            return ""
        foot = self.ground.foot if self.ground else 0.5
        ago_us = (path["frame"][-1] - path["frame"]) * self.frame_us
        earlier = max(int(np.count_nonzero(ago_us >= SPAN_US)) - 1, 0)
        seconds, ends = max(ago_us[earlier], 1) / 1e6, path[[earlier, -1]]
        x, y = ends["x"] + ends["w"] / 2, ends["y"] + ends["h"] * foot
        if self.has_velocities and foot == 0.5:  # a velocity is the centre's, and under perspective the foot's differs
            x[0], y[0] = x[1] - ends["vx"][1] * seconds, y[1] - ends["vy"][1] * seconds
        if not self.ground:
            return f"{math.hypot(x[1] - x[0], y[1] - y[0]) / seconds:.0f} px/s"
        start, end = self.ground.metres(x, y)
        speed = abs(end - start) / seconds * KMH
        return f"{speed:.{int(speed < 10)}f} km/h" if math.isfinite(speed) else ""
