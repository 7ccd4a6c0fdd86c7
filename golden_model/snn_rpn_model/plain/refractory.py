"""The refractory layer, which passes on only some of each pixel's events."""

from collections import defaultdict
from dataclasses import dataclass

from snn_rpn_model.plain.rounding import rounded
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Place, waking_step
from snn_rpn_model.spec.tables import pixel_leak_table


class BitPixels:
    """A bit for each pixel, set when it fires. A sweep wakes every row once in a dead time, a few on each tick.

    It takes the rows in a scattered order. In plain order, noise would fire a band that travels down the picture.
    """

    def __init__(self, config: Config) -> None:
        self._config, self._row_step = config, waking_step(config.height)
        self._dead: list[set[int]] = [set() for _ in range(config.height)]  # the columns, by row
        self._row = 0
        self._credit = 0  # each row costs the dead time, and each tick pays the height

    def fires(self, x: int, y: int) -> bool:
        if self._config.dead_ticks and x in self._dead[y]:
            return False
        self._dead[y].add(x)
        return True

    def tick(self) -> None:
        config = self._config
        self._credit += config.height
        while config.dead_ticks and self._credit >= config.dead_ticks:
            self._credit -= config.dead_ticks
            self._dead[self._row].clear()
            self._row = (self._row + self._row_step) % config.height


@dataclass
class _Pixel:
    potential: int = 0
    input_tick: int = 0
    wake_tick: int = 0


class LeakyPixels:
    """The paper's: a leaky integrate-and-fire neuron for each pixel, dead for exactly the dead time after it fires."""

    def __init__(self, config: Config) -> None:
        self._config, self._leak = config, pixel_leak_table(config)
        self._pixels: dict[Place, _Pixel] = defaultdict(_Pixel)
        self._now = 0

    def fires(self, x: int, y: int) -> bool:
        config, pixel = self._config, self._pixels[x, y]
        if self._now < pixel.wake_tick:
            return False
        age = self._now - pixel.input_tick
        left = rounded(pixel.potential * self._leak[age]) if age < config.horizon_ticks else 0
        pixel.potential, pixel.input_tick = left + config.pixel_weight_code, self._now
        if pixel.potential < config.pixel_threshold_code:
            return False
        pixel.potential, pixel.wake_tick = 0, self._now + config.dead_ticks
        return True

    def tick(self) -> None:
        self._now += 1
