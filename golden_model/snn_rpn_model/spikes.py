"""What one layer hands the next."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config

# The spikes from `start` up to `stop` share a tick and a frame. Nothing decays within a run.
# `layer_tick` leaves out the ticks of a silence in which every neuron is at rest.
# Kernels index with unsigned numbers, which spare Numba's check for negative ones.
RUN = np.dtype(
    [("start", np.uint64), ("stop", np.uint64), *((name, np.int64) for name in ("tick", "frame", "layer_tick"))]
)


class Spikes(NamedTuple):
    """Places in a layer, y * pitch + x, in order of time. Every layer keeps all the runs, the empty ones too."""

    places: NDArray[np.uint32]
    runs: NDArray[np.void]
    pitch: int
    grades: NDArray[np.uint8] | None = None  # of the background at each spike, from neurons that adapt

    @property
    def x(self) -> NDArray[np.uint32]:
        return self.places - self.y * np.uint32(self.pitch)  # NumPy's % is several times slower

    @property
    def y(self) -> NDArray[np.uint32]:
        return self.places // np.uint32(self.pitch)


def pixel_x_bits(config: Config) -> int:
    """The pixels' pitch is 2 to this power, so that a mask and a shift give x and y."""
    return (config.width - 1).bit_length()


def neuron_pitch(config: Config) -> int:
    """With a spare column, which takes what falls over either side of the layer."""
    return config.x.neurons + 1
