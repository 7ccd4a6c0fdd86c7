"""The exported testbench's input."""

from itertools import product
from math import ceil
from random import Random

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.scenarios import Scenario, Word

FRAMES = 3
NOISE_EVENTS = 40  # a frame
START_US = 2**32 - 1  # the first frame holds this time, so the stamps wrap


def two_objects(config: Config) -> Scenario:
    """Two blocks cross the sensor, sized and paced to fire the neurons of any usable configuration."""
    random, words = Random(0), []
    side = min(2 * config.window, config.width // FRAMES, config.height // 3)
    burst_us = min(config.frame_us, round(2000 * config.tau_m_ms))
    repeats = ceil(config.pixel_threshold)
    for frame in range(FRAMES):
        pixels = [(frame * side + x, y) for x, y in product(range(side), repeat=2)]
        pixels += [(config.width - 1 - x, config.height - 1 - y) for x, y in pixels if y < 2 * side // 3]
        pixels += [(random.randrange(config.width), random.randrange(config.height)) for _ in range(NOISE_EVENTS)]
        pixels.append((config.width, 0))  # outside
        frame_start_us = (START_US // config.frame_us + frame) * config.frame_us
        for x, y in pixels:
            words += [Word(frame_start_us + random.randrange(burst_us), x, y)] * repeats
    return Scenario(config, [*sorted(words), Word(0, kind=Kind.FLUSH)])
