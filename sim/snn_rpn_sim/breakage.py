"""A noisy sensor and broken parts for a simulated board, to show what its self-test finds."""

import numpy as np

from snn_rpn_model.spec.formats import EVENT
from snn_rpn_sim.board import Part, SimulatedBoard

NOISE_HZ = 30_000


def load_noise(board: SimulatedBoard, seconds: float) -> None:
    """From every pixel alike."""
    rng, port, events = np.random.default_rng(0), board.model.port, np.zeros(round(NOISE_HZ * seconds), EVENT)
    events["t"] = np.sort(rng.random(len(events))) * seconds * 1e6
    events["x"], events["y"], events["p"] = (rng.integers(n, size=len(events)) for n in (port.width, port.height, 2))
    board.load_sensor(events)


def memories(board: SimulatedBoard) -> dict[str, Part]:
    return {path: part for path, part in board.parts.items() if part.is_memory}


def products(board: SimulatedBoard) -> dict[str, Part]:
    """The register after each multiplier."""
    return {path: part for path, part in board.parts.items() if path.rpartition(".")[2].startswith("product")}


def break_part(board: SimulatedBoard, kind: str) -> None:
    """One bit of one neuron's `memory`, one bit of a `multiplier`'s product, or one `wire` of the sensor."""
    if kind == "memory":
        neurons = next(part for path, part in memories(board).items() if "engine0.memory" in path)
        board.stick_bit(neurons, bit=3, level=1, words=range(1, 2))
    elif kind == "multiplier":
        product = next(part for path, part in products(board).items() if "convolution" in path)
        board.stick_bit(product, bit=11, level=0)
    else:
        board.stick_wire(3, level=0)
