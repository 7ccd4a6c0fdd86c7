"""A convolution neuron's state, and its decay."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.branchless import choose
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.tables import COEFFICIENT_FRACTION_BITS, Decay, decay_table

NEURON = np.dtype([("potential", np.uint32), ("current", np.uint32), ("tick", np.int64)])
DECAY = np.dtype({"names": Decay._fields, "formats": [np.uint32] * 3, "itemsize": 16})
FRACTION_BITS, HALF = np.uint32(COEFFICIENT_FRACTION_BITS), np.uint32(1 << (COEFFICIENT_FRACTION_BITS - 1))


@lru_cache
def decay_by_gap(config: Config) -> NDArray[np.void]:
    return np.array([*decay_table(config), (0, 0, 0)], DECAY)  # past the table, nothing is left


@njit(cache=True, inline="always")
def decayed(neuron: np.void, now: int, decay: NDArray) -> tuple[np.uint32, np.uint32]:
    """Equations (1) and (2): the potential and the current now, from those at the neuron's last update."""
    gap, last = np.uint64(now - neuron["tick"]), np.uint64(len(decay) - 1)
    step = decay[choose(gap < last, gap, last)]
    potential, current = neuron["potential"], neuron["current"]
    return (
        np.uint32(step["leak"] * potential + step["charge"] * current + HALF) >> FRACTION_BITS,
        np.uint32(step["fade"] * current + HALF) >> FRACTION_BITS,
    )


@njit(cache=True, inline="always")
def faded(neuron: np.void, now: int, decay: NDArray) -> np.uint32:
    """The current alone, for neurons of which any may be at rest. A clamp of the gap would compile to a branch."""
    gap, horizon = np.uint64(now - neuron["tick"]), np.uint64(len(decay) - 1)
    product = decay[gap & (horizon - np.uint64(1))]["fade"] * neuron["current"] * np.uint32(gap < horizon)
    return np.uint32(product + HALF) >> FRACTION_BITS
