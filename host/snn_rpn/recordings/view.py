"""Takes events through a view, and boxes and labels between the sensor's pixels and the network's."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.compiling import njit
from snn_rpn_model.spec import view as spec
from snn_rpn_model.spec.formats import Boxes, Events, Labels
from snn_rpn_model.spec.view import Region

EXCLUDED = "events left out by the region or the masks"
_UNSEEN = 2**32 - 1


@dataclass(frozen=True)
class View(spec.View):
    @classmethod
    def of(cls, view: spec.View) -> Self:
        return cls(**asdict(view))

    def apply(self, events: Events) -> Events:
        """`events` lie inside the sensor."""
        if self.is_whole:
            return events
        return _project(events, self._places, np.uint64(self.sensor[0]))

    def select(self, events: Events) -> Events:
        """Those that `apply` keeps, flipped but neither shifted nor binned."""
        if self.region == (0, 0, *self.sensor) and not (self.flip_x or self.flip_y or self.masks):
            return events
        return _project(events, self._sensor_places, np.uint64(self.sensor[0]))

    def restore(self, boxes: Boxes) -> Boxes:
        """From the network's pixels to the sensor's. Those are of the flipped sensor, so a flip changes no sign."""
        if not self.resizes:
            return boxes
        boxes = boxes.copy()
        for velocity in {"vx", "vy"}.intersection(boxes.dtype.names or ()):
            boxes[velocity] = (boxes[velocity] * self.binning).round(6)  # or 3 times 0.1 is written with 17 digits
        for corner, side, start, length in self._axes:
            boxes[side] = (
                np.minimum((boxes[corner] + boxes[side]) * self.binning, length) - boxes[corner] * self.binning
            )
            boxes[corner] = boxes[corner] * self.binning + start
        return boxes

    def restore_region(self, region: Region) -> Region:
        boxes = np.array([region], [(name, int) for name in "xywh"])
        return self.restore(boxes)[0].item()

    def place(self, labels: Labels) -> Labels:
        """From the sensor's pixels to the network's. Labels are cut to the region, and left out if outside it."""
        if self.size == self.sensor:
            return labels
        labels = labels.copy()
        for corner, side, start, length in self._axes:
            low, high = ((edge - start).clip(0, length) for edge in (labels[corner], labels[corner] + labels[side]))
            labels[corner], labels[side] = low / self.binning, (high - low) / self.binning
        return labels[(labels["w"] > 0) & (labels["h"] > 0)]

    def place_row(self, row: int) -> float:
        return (row - self.region[1]) / self.binning

    @cached_property
    def is_seen(self) -> NDArray:
        """For each of the network's pixels, by row and column: whether the masks leave any of it."""
        width, height = self.size
        if not self.masks:
            return np.ones((height, width), bool)
        is_seen, places = np.zeros((height, width), bool), self._places[self._places != _UNSEEN]
        is_seen[places >> 16, places & 0xFFFF] = True
        return is_seen

    @property
    def _axes(self) -> tuple[tuple[str, str, int, int], ...]:
        x, y, w, h = self.region
        return ("x", "w", x, w), ("y", "h", y, h)

    @cached_property
    def _places(self) -> NDArray:
        """For each raw pixel, its x in the view and, 16 bits up, its y."""
        (width, height), (left, top, _, _) = self.sensor, self.region
        return self._table((np.arange(width) - left) // self.binning, (np.arange(height) - top) // self.binning)

    @cached_property
    def _sensor_places(self) -> NDArray:
        return self._table(*map(np.arange, self.sensor))

    def _table(self, columns: NDArray, rows: NDArray) -> NDArray:
        width, height = self.sensor
        left, top, w, h = self.region
        is_seen = np.zeros((height, width), bool)
        is_seen[top : top + h, left : left + w] = True
        for x, y, w, h in self.masks:
            is_seen[y : y + h, x : x + w] = False
        across, down = (slice(None, None, -1 if flip else 1) for flip in (self.flip_x, self.flip_y))
        places = np.where(is_seen, rows[:, None] << 16 | columns, _UNSEEN).astype(np.uint32)
        return places[down, across].ravel()


@njit(cache=True, nogil=True)
def _project(events: Events, places: NDArray, width: np.uint64) -> Events:
    seen, count = np.empty_like(events), np.uint64(0)
    for index in range(len(events)):
        event = events[index]
        place = places[event.y * width + event.x]
        if place != _UNSEEN:
            moved = seen[count]
            moved.t, moved.x, moved.y, moved.p = event.t, place, place >> 16, event.p
            count += np.uint64(1)
    return seen[:count]
