"""The exported testbench's input."""

from itertools import product
from math import ceil
from random import Random

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.view import View
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.scenarios import Scenario, Word

FRAMES = 3
NOISE_EVENTS = 40  # a frame
START_US = 2**32 - 1  # the first frame holds this time, so the stamps wrap


def two_objects(config: Config) -> Scenario:
    """Two blocks cross the sensor, sized and paced to fire the neurons of any usable configuration."""
    random, words = Random(0), []
    width, height = config.view.size
    side = min(2 * config.window, width // FRAMES, height // 3)
    burst_us = min(config.frame_us, round(2000 * config.tau_m_ms))
    repeats = ceil(config.pixel_threshold)
    for frame in range(FRAMES):
        pixels = [(frame * side + x, y) for x, y in product(range(side), repeat=2)]
        pixels += [(width - 1 - x, height - 1 - y) for x, y in pixels if y < 2 * side // 3]
        pixels = [_on_sensor(config.view, x, y) for x, y in pixels]
        sensor_width, sensor_height = config.sensor_size
        pixels += [(random.randrange(sensor_width), random.randrange(sensor_height)) for _ in range(NOISE_EVENTS)]
        pixels.append((sensor_width, 0))  # outside
        frame_start_us = (START_US // config.frame_us + frame) * config.frame_us
        for x, y in pixels:
            words += [Word(frame_start_us + random.randrange(burst_us), x, y)] * repeats
    return Scenario(config, [*sorted(words), Word(0, kind=Kind.FLUSH)])


def _on_sensor(view: View, column: int, row: int) -> tuple[int, int]:
    """A pixel that the view takes to this one of the network."""
    (width, height), (left, top, _, _) = view.sensor, view.region
    x, y = left + column * view.binning, top + row * view.binning
    return width - 1 - x if view.flip_x else x, height - 1 - y if view.flip_y else y
