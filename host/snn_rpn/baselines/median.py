"""Median and components, the proposal stage of EBBIOT: a binary frame, a 3×3 median, blocks, connected components."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from snn_rpn.baselines.framed import Framed, Rectangles
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spikes import Spikes

EIGHT_CONNECTED = np.ones((3, 3), bool)


class MedianSettings(NamedTuple):
    block_w: int
    block_h: int
    min_area: float  # pixels

    @classmethod
    def for_sensor(cls, config: Config) -> "MedianSettings":
        side = max(config.width, config.height)
        block = max(round(side / 120), 2)
        return cls(block, block, (side / 20) ** 2)


class Median(Framed):
    def __init__(self, config: Config, origin_us: int, settings: MedianSettings | None = None) -> None:
        super().__init__(config, origin_us)
        self._settings = settings or MedianSettings.for_sensor(config)
        self._marked = np.zeros((config.height, config.width), np.uint8)
        self._frame = 1

    def _find(self, events: Spikes) -> Rectangles:
        found, xs, ys = [], events.x, events.y
        frames, firsts = np.unique(events.runs["frame"], return_index=True)
        starts = events.runs["start"][firsts].tolist()
        for frame, start, stop in zip(frames.tolist(), starts, [*starts[1:], len(xs)], strict=True):
            if frame != self._frame:
                found += self._components()
                self._marked.fill(0)
                self._frame = frame
            _mark(self._marked, xs[start:stop], ys[start:stop])
        return found

    def _components(self) -> Rectangles:
        block_w, block_h, min_area = self._settings
        blocks = _median_blocks(self._marked, block_w, block_h)
        if not blocks.any():
            return []
        found = []
        for rows, columns in ndimage.find_objects(*ndimage.label(blocks, EIGHT_CONNECTED)):
            x, y = columns.start * block_w, rows.start * block_h
            w = min(columns.stop * block_w, self._config.width) - x
            h = min(rows.stop * block_h, self._config.height) - y
            if w * h >= min_area:
                found.append((self._frame, x, y, w, h))
        return found


@njit(cache=True, nogil=True)
def _mark(marked: NDArray, xs: NDArray, ys: NDArray) -> None:
    for index in range(len(xs)):
        marked[ys[index], xs[index]] = 1


@njit(cache=True, nogil=True)
def _median_blocks(marked: NDArray, block_w: int, block_h: int) -> NDArray[np.bool_]:
    """The blocks in which some pixel survives the median. The border repeats outwards."""
    height, width = marked.shape
    blocks = np.zeros((-(-height // block_h), -(-width // block_w)), np.bool_)
    sums, survives = np.empty(width + 2, np.uint8), np.empty(width, np.uint8)
    for block_row in range(len(blocks)):
        survives.fill(0)
        for y in range(block_row * block_h, min((block_row + 1) * block_h, height)):
            above, row, below = marked[max(y - 1, 0)], marked[y], marked[min(y + 1, height - 1)]
            for x in range(width):
                sums[x + 1] = above[x] + row[x] + below[x]
            sums[0], sums[-1] = sums[1], sums[-2]
            for x in range(width):
                survives[x] |= np.uint8(sums[x] + sums[x + 1] + sums[x + 2]) >= 5
        for x in range(width):
            if survives[x]:
                blocks[block_row, x // block_w] = True
    return blocks
