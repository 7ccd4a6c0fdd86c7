"""When the core counts a frame as one in which it could not see well."""

from typing import NamedTuple

from snn_rpn_model.spec.background import poll
from snn_rpn_model.spec.config import Config

ALARM_BITS = 16  # of the counters of such frames


class Stretches(NamedTuple):
    """A frame is restless if neurons fired all over the layer, as they do when the camera moves.

    The layer is cut into stretches in raster order. A fixed camera leaves many of them quiet, even in dense traffic.
    """

    length: int
    least_fired: int  # neurons that make a stretch busy
    least_busy: int  # stretches that make a frame restless


def stretches(config: Config) -> Stretches:
    length = max(2 * config.x.neurons // 5, 2)
    return Stretches(length, max(-(-length // 8), 2), -(-config.neurons // length) * 3 // 4 + 1)


def least_saturated_visits(config: Config) -> int:
    """A frame is saturated if this many of one tick's visits find a saturated neuron: over a fifth, so not a lamp."""
    return poll(config).visits // 5 + 1
