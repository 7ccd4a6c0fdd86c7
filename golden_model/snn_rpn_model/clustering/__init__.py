"""The clustering layer: each frame's proposals become boxes.

Adjacent proposals form a group. The paper's box is the union of a group's windows. A trimmed box goes further:
`pieces` cuts each group where its spikes show two objects, and `tracks` weighs each piece against earlier frames.

The C in snn_rpn_hdl/softcore/clustering has the same functions, file for file.
"""

import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn_model import spec
from snn_rpn_model.clustering.groups import add, end_frame, rejected, reset
from snn_rpn_model.clustering.state import Cells, Layer, State
from snn_rpn_model.spec.clustering import Settings, setting_codes
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import BOX, BOX_CODES, Boxes, Proposals, boxes_from_codes


class Clustering:
    def __init__(self, config: Config, origin_us: int) -> None:
        self._frame_us, self._origin_us = config.frame_us, origin_us
        self._settings = setting_codes(config)
        self._layer, self._state = reset(config)

    @property
    def stats(self) -> dict[str, int]:
        return rejected(self._state)

    def feed(self, proposals: Proposals) -> Boxes:
        """The boxes of whole frames. A frame with no proposal has none."""
        if not len(proposals):
            return np.empty(0, BOX)
        # Plain arrays, each of one layout, so that the kernel is compiled only once. A record ends with its counts.
        places, frames = np.column_stack([proposals["column"], proposals["row"]]), proposals["frame"].copy()
        records = np.ascontiguousarray(proposals).view(np.uint16).reshape(len(proposals), -1)
        room = 2 * len(proposals)  # two tracks may share a piece
        codes, box_frames = np.zeros(room, BOX_CODES), np.empty(room, np.int64)
        count = run_frames(self._layer, self._settings, self._state, places, records, frames, codes, box_frames)
        return boxes_from_codes(codes[:count], box_frames[:count], self._frame_us, self._origin_us)


def _sources_checksum() -> int:
    paths = [*sorted(Path(__file__).parent.glob("*.py")), Path(spec.clustering.__file__), Path(spec.formats.__file__)]
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))


def _frame_loop(checksum: int) -> Callable[..., int]:
    """Numba's cache misses a change in another file, but notices one in a value that a function closes over."""

    @njit(cache=True, nogil=True)
    def run_frames(
        layer: Layer,
        settings: Settings,
        state: State,
        places: NDArray,
        records: NDArray,
        frames: NDArray,
        boxes: NDArray,
        box_frames: NDArray,
    ) -> int:
        """The firmware's loop. Fills in the boxes and their frames, and gives their number."""
        _ = checksum
        cells = Cells(places, records[:, records.shape[1] - 2 * layer.bins :])
        start = count = 0
        while start < len(frames):
            frame, stop = frames[start], start
            while stop < len(frames) and frames[stop] == frame:
                add(layer, state.fired, places, stop)
                stop += 1
            found = end_frame(layer, settings, state, cells, start, stop, frame, boxes[count:])
            box_frames[count : count + found] = frame
            start, count = stop, count + found
        return count

    return run_frames


run_frames = _frame_loop(_sources_checksum())
