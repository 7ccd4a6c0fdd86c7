"""The size of a sensor that a file does not state."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from snn_rpn.events import as_native, nearest_pixel
from snn_rpn.support.tables import require_numbers
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.config import MAX_SENSOR_SIDE
from snn_rpn_model.spec.errors import UserError

# A few events beyond a run of empty rows or columns are corrupt, and must not stretch the sensor.
STRAY_GAP_PX = 16
STRAY_SHARE = 0.002
MOST_STRAYS = 10  # more might be a small object
# Events that reach both far edges of one of these, and no further, come from it.
KNOWN_SENSORS = ((128, 128), (240, 180), (304, 240), (320, 240), (320, 320), (346, 260), (640, 480), (1280, 720))

Size = tuple[int, int]


class SensorSize:
    def __init__(self) -> None:
        self.events = 0
        self._counts = np.zeros((2, MAX_SENSOR_SIDE + 1), np.int64)  # the last is for everything beyond

    def feed(self, x: NDArray, y: NDArray) -> None:
        require_numbers({"x": x, "y": y})
        self.events += len(x)
        for coordinates, counts in zip((x, y), self._counts, strict=True):
            _count(as_native(coordinates), counts)

    def estimate(self) -> tuple[int, int]:
        if (beyond := self._counts[:, -1].max()) > self.events / 4:
            raise UserError(
                f"{beyond:,} of {self.events:,} events have a coordinate outside 0 to {MAX_SENSOR_SIDE - 1}: "
                "the columns may be in another order (see --columns), or else the sensor is too large"
            )
        return _extent(self._counts[0, :-1]), _extent(self._counts[1, :-1])


def true_size(extent: Size, possible: Sequence[Size], likeliest: Size | None) -> Size | None:
    """The size that events of this `extent` leave no doubt of. `possible` is empty where any size is."""
    fitting = [size for size in possible if extent[0] <= size[0] and extent[1] <= size[1]]
    if extent in (possible or KNOWN_SENSORS):
        return extent
    if likeliest in fitting:
        return likeliest
    return fitting[0] if len(fitting) == 1 else None


def _extent(counts: NDArray) -> int:
    used = np.flatnonzero(counts)
    beyond = counts.sum() - np.cumsum(counts[used])
    are_few = beyond <= min(STRAY_SHARE * counts.sum(), MOST_STRAYS)
    may_be_edge = (np.diff(used, append=2 * MAX_SENSOR_SIDE) > STRAY_GAP_PX) & are_few
    return int(used[may_be_edge][0]) + 1 if len(used) else 1


@njit(cache=True, nogil=True)
def _count(coordinates: NDArray, counts: NDArray) -> None:
    for index in range(len(coordinates)):
        counts[min(nearest_pixel(coordinates[index]), np.uint16(MAX_SENSOR_SIDE))] += 1
