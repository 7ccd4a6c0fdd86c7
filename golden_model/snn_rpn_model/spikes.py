"""What one layer hands the next."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# The spikes from `start` up to `stop` share a tick and a frame. Nothing decays within a run.
RUN = np.dtype([("start", np.int64), ("stop", np.int64), ("tick", np.int64), ("frame", np.int64)])


class Spikes(NamedTuple):
    """Positions in their layer, in order of time. Every layer keeps all the runs, the empty ones too."""

    x: NDArray[np.uint16]
    y: NDArray[np.uint16]
    runs: NDArray[np.void]
