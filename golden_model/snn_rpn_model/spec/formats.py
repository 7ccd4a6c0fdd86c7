"""The arrays that users and back ends exchange."""

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config

EVENT = np.dtype([("t", "<i8"), ("x", "<u2"), ("y", "<u2"), ("p", "u1")])  # t in µs; the network ignores p
# `score` is a confidence from 0 to 1, in whole hundredths.
BOX = np.dtype([("frame", "<i8"), ("t_us", "<i8"), *((name, "<i4") for name in "xywh"), ("score", "<f8")])
# Frames from 1 and pixels from 0, as in BOX. `ignore` marks a region in which boxes are neither right nor wrong.
LABEL = np.dtype([("frame", "<i8"), *((name, "<f8") for name in "xywh"), ("track", "<i8"), ("ignore", "?")])
OUTSIDE = np.iinfo(EVENT["x"]).max  # a coordinate beyond every sensor

Events = NDArray[np.void]
Boxes = NDArray[np.void]
Labels = NDArray[np.void]
Proposals = NDArray[np.void]


def time_marker(t_us: int) -> Events:
    """One event that no pixel gets, so that it only tells the time."""
    return np.array([(t_us, OUTSIDE, OUTSIDE, 0)], EVENT)


def proposal_dtype(config: Config) -> np.dtype:
    """A neuron that fired in a frame (counted from 1), with its cell's spikes by column bin, then by row bin.

    Arrays of these hold whole frames, in the order of frame, row and column.
    """
    return np.dtype([("frame", "<i8"), ("row", "<u2"), ("column", "<u2"), ("counts", "<u2", (2 * config.bins,))])
