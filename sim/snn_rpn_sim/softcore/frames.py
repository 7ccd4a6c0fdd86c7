"""Generated frames of proposals: the shapes and counts that take the clustering longest, and random ones."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Proposals, proposal_dtype

# Which neurons fire, from their columns and rows. Thin groups have the most bins, and small ones the most pieces.
SHAPES: dict[str, Callable[[Any, Any], Any]] = {
    "all": lambda x, y: x >= 0,
    "chequers": lambda x, y: (x + y) % 2 == 0,
    "rows": lambda x, y: y % 2 == 0,
    "columns": lambda x, y: x % 2 == 0,
    "stairs": lambda x, y: (x + y) % 3 != 0,
    "short stairs": lambda x, y: ((x + y) % 3 != 0) & (y % 5 != 4),
    "long stairs": lambda x, y: ((x + y) % 3 != 0) & (y % 10 != 9),
    "wide stairs": lambda x, y: (x + y) % 4 != 0,
    "dashes": lambda x, y: (x // 4 + y) % 2 == 0,
    "long dashes": lambda x, y: (x // 10 + y) % 2 == 0,
    "blocks": lambda x, y: (x % 5 != 4) & (y % 5 != 4),
    "large blocks": lambda x, y: (x % 10 != 9) & (y % 10 != 9),
}
# Shares of the largest count, from a cell's share of the way through the frame and from uniform noise.
COUNTS: dict[str, Callable[[Any, Any], Any]] = {
    "rising": lambda way, noise: way + 0 * noise,  # each piece displaces a lighter one
    "ragged": lambda way, noise: (0.1 + 0.9 * way) * noise,
    "gappy": lambda way, noise: (0.3 + 0.7 * way) * (noise < 0.6),  # deep valleys all over
}
# These try every cut, and show every track.
EAGER = {"valley": 1, "stagger": 1} | dict.fromkeys(
    ("trim", "trim_vertical", "min_spikes", "min_density", "min_area", "clutter_rate"), 0
)


def proposals_of(config: Config, frame: int, fired: NDArray[np.bool_], shares: NDArray) -> Proposals:
    """`fired` is by row and column, and `shares` also by bin."""
    proposals = np.zeros(fired.sum(), proposal_dtype(config))
    proposals["frame"] = frame
    proposals["row"], proposals["column"] = np.nonzero(fired)
    proposals["counts"] = np.round(shares[fired] * (2**config.count_bits - 1))
    return proposals


def hard_frame(config: Config, shape: str, counts: str, seed: int = 0) -> Proposals:
    rows, columns = np.indices((config.y.neurons, config.x.neurons))
    way = np.linspace(0.02, 1, rows.size).reshape(*rows.shape, 1)
    noise = np.random.default_rng(seed).random((*rows.shape, 2 * config.bins))
    return proposals_of(config, 1, SHAPES[shape](columns, rows), COUNTS[counts](way, noise))


def random_frames(config: Config, rng: np.random.Generator, count: int, most_share: float = 1) -> Proposals:
    """Patterns that last a while and drift, with gaps between frames. At most `most_share` of the neurons fire."""
    layer, frame, frames = (config.y.neurons, config.x.neurons), 0, []
    for step in range(count):
        if step == 0 or rng.random() < 0.1:
            tall = rng.integers(1, 4)
            fired = np.repeat(rng.random(layer) < most_share * rng.random(), tall, axis=0)[: layer[0]]
            fired[0, 0] = True
            brightness = rng.choice([0.02, 0.2, 1, 3])
        fired = np.roll(fired, rng.choice([0, 0, 0, 1]), axis=1)
        flicker = rng.random(layer) < rng.choice([0, 0.03])
        frame += int(rng.choice([1, 2, 5, 70], p=[0.9, 0.06, 0.03, 0.01]))
        shares = np.minimum(brightness * rng.random((*layer, 2 * config.bins)) ** 2, 1)
        frames.append(proposals_of(config, frame, fired | flicker, shares))
    return np.concatenate(frames)


def random_settings(config: Config, rng: np.random.Generator) -> Config:
    choices: dict[str, list[Any]] = {
        "trim": [0, 0.027, 0.1, 0.25],
        "trim_vertical": [0, 0.012, 0.25],
        "valley": [0, 0.5, 1],
        "stagger": [0, 0.6, 1],
        "memory_frames": [0, 1, 5, 8, 24, 5000],
        "steady_spikes": [0, 20, 160, 1_000_000],
        "min_spikes": [0, 5, 50, 400],
        "min_density": [0, 0.15, 4],
        "travel_px": [0, 3, 12, 2048],
        "min_area": [0, 0, 300],
        "clutter_rate": [0, 0.004, 0.15, 32],
    }
    return replace(config, **{name: values[rng.integers(len(values))] for name, values in choices.items()})
