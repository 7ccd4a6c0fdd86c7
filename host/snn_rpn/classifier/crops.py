"""What lies in and around each box."""

import math
from collections.abc import Iterator
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn.frames import Frame, Frames, Source
from snn_rpn.support.patches import PADDING, PATCH_PX
from snn_rpn_model.records import select_records
from snn_rpn_model.spec.config import MAX_SENSOR_SIDE, Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Boxes, Events
from snn_rpn_model.spec.view import Region

MAX_PADDING = 4

Size = tuple[int, int]  # width and height


class Crop(NamedTuple):
    box: np.void
    events: Events  # of the box's frame, within `region`
    region: Region  # the padded box, cut to the sensor


class Patch(NamedTuple):
    box: np.void
    pixels: NDArray[np.float32]  # by polarity (OFF, ON), row and column: the mean events of a sensor's pixel
    region: Region  # what it shows, which may reach past the sensor


def box_events(
    source: Source,
    config: Config,
    boxes: Boxes | None = None,
    *,
    padding: float = PADDING,
    origin_us: int | None = None,
) -> Iterator[Crop]:
    """Each box with the events of its frame that lie within it, or within `padding` of its size on any side.

    `source` is a recording, events or chunks of events. The boxes are those of `detect`, unless `boxes` are given.
    Boxes, events and regions are all in the pixels of the whole sensor.
    """
    check_padding(padding)
    frames = Frames(source, config, boxes, origin_us)
    return (crop for frame in frames.with_boxes() for crop in _crops_of(frame, padding, frames.stream.view.sensor))


def box_patches(
    source: Source,
    config: Config,
    boxes: Boxes | None = None,
    *,
    size: int | Size = PATCH_PX,
    padding: float = PADDING,
    origin_us: int | None = None,
) -> Iterator[Patch]:
    """As `box_events`, but with the events as an array of shape (2, height, width). `size` is one side, or (w, h).

    The padded box grows to the patch's proportions, so that no object is stretched.
    """
    check_padding(padding)
    sides = checked_size(size)
    frames = Frames(source, config, boxes, origin_us)
    return (patch for frame in frames.with_boxes() for patch in patches_of(frame, padding, sides))


def check_padding(padding: float) -> None:
    if not isinstance(padding, Real) or not 0 <= padding <= MAX_PADDING:
        raise UserError(f"the padding is a share of a box's size, from 0 to {MAX_PADDING}, not {padding!r}")


def checked_size(size: int | Size) -> Size:
    sides = np.atleast_1d(size)
    is_whole = sides.shape in ((1,), (2,)) and sides.dtype.kind in "iu"
    if not is_whole or sides.min() < 1 or sides.max() > MAX_SENSOR_SIDE:
        raise UserError(f"a patch's size is one side or two, of 1 to {MAX_SENSOR_SIDE} whole pixels, not {size!r}")
    return int(sides[0]), int(sides[-1])


def padded(box: np.void, padding: float) -> Region:
    x, y, w, h = (int(box[name]) for name in "xywh")
    across, down = (math.ceil(round(side * padding, 6)) for side in (w, h))  # 0.2 × 15 is a little over 3
    return x - across, y - down, w + 2 * across, h + 2 * down


def within(region: Region, sensor: Size) -> Region:
    x, y, w, h = region
    left, top = max(x, 0), max(y, 0)
    return left, top, min(x + w, sensor[0]) - left, min(y + h, sensor[1]) - top


def patches_of(frame: Frame, padding: float, size: Size) -> Iterator[Patch]:
    finder = _Finder(frame.events)
    for box in frame.boxes:
        region = _in_proportion(padded(box, padding), size)
        x, y, w, h = region
        left, top, _, _ = seen = within(region, (MAX_SENSOR_SIDE, MAX_SENSOR_SIDE))
        by_column = _resampled(_counts_of(finder.inside(seen), seen).T, x - left, w, size[0])
        by_row = _resampled(by_column.swapaxes(0, 1), y - top, h, size[1])
        yield Patch(box, by_row.transpose(2, 0, 1).astype(np.float32, "C"), region)


def _crops_of(frame: Frame, padding: float, sensor: Size) -> Iterator[Crop]:
    finder = _Finder(frame.events)
    for box in frame.boxes:
        region = within(padded(box, padding), sensor)
        yield Crop(box, finder.inside(region), region)


class _Finder:
    """Keeps the coordinates in arrays of their own, which compare many times faster than fields do."""

    def __init__(self, events: Events) -> None:
        self._events, self._x, self._y = events, events["x"].copy(), events["y"].copy()

    def inside(self, region: Region) -> Events:
        x, y, w, h = region
        return select_records(self._events, (self._x >= x) & (self._x < x + w) & (self._y >= y) & (self._y < y + h))


def _counts_of(events: Events, region: Region) -> NDArray[np.intp]:
    """By polarity, row and column. The events lie in the region."""
    x, y, w, h = region
    places = ((events["p"] > 0) * h + (events["y"].astype(np.intp) - y)) * w + (events["x"].astype(np.intp) - x)
    return np.bincount(places, minlength=2 * h * w).reshape(2, h, w)


def _in_proportion(region: Region, size: Size) -> Region:
    x, y, w, h = region
    width, height = max(w, round(h * size[0] / size[1])), max(h, round(w * size[1] / size[0]))
    return x - (width - w) // 2, y - (height - h) // 2, width, height


def _resampled(values: NDArray, start: int, length: int, cells: int) -> NDArray:
    """Along the first of three axes: the means of equal cells that divide a stretch. Beyond the values lie zeros."""
    edges = (start + np.arange(cells + 1) * (length / cells)).clip(0, len(values))
    pixels = np.minimum(edges.astype(np.intp), len(values) - 1)
    sums = values.cumsum(axis=0)[pixels] - (pixels + 1 - edges)[:, None, None] * values[pixels]
    return np.diff(sums, axis=0).clip(0) * (cells / length)
