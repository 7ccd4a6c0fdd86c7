"""The clustering layer: each frame's proposals become boxes.

Adjacent proposals form a group. The paper's box is the union of a group's windows. A trimmed box goes further:
`clutter` drops the cells of foliage and rain, `pieces` cuts each group where its spikes show two objects, `matching`
gives the pieces to the tracks, `tracks` corrects each track by its pieces, and `verdicts` says which are shown.

The C in snn_rpn_hdl/softcore/clustering has the same functions, file for file.
"""

import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model import spec
from snn_rpn_model.clustering.groups import add, end_frame, rejected, reset
from snn_rpn_model.clustering.state import Cells, Layer, State
from snn_rpn_model.compiling import njit
from snn_rpn_model.records import join_records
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
        found = []
        while len(frames):  # only once, unless many tracks share few pieces
            room = len(frames) + 2 * self._state.totals["track_count"].item()
            codes, box_frames = np.empty(room, BOX_CODES), np.empty(room, np.int64)
            arrays = (places, records, frames, codes, box_frames)
            count, done = run_frames(self._layer, self._settings, self._state, *arrays)
            found.append(boxes_from_codes(codes[:count], box_frames[:count], self._frame_us, self._origin_us))
            places, records, frames = places[done:], records[done:], frames[done:]
        return join_records(found, BOX)


def _sources_checksum() -> int:
    paths = [*sorted(Path(__file__).parent.glob("*.py")), Path(spec.clustering.__file__), Path(spec.formats.__file__)]
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))


def _frame_loop(checksum: int) -> Callable[..., tuple[int, int]]:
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
    ) -> tuple[int, int]:
        """The firmware's loop. Fills in boxes and frames while there is room. Counts those, and the cells done."""
        _ = checksum
        cells = Cells(places, records[:, records.shape[1] - 2 * layer.bins :])
        start = count = 0
        while start < len(frames):
            frame, stop = frames[start], start
            while stop < len(frames) and frames[stop] == frame:
                stop += 1
            if count + state.totals[0]["track_count"] + stop - start > len(boxes):
                break
            for cell in range(start, stop):
                add(layer, state.fired, places, cell)
            found = end_frame(layer, settings, state, cells, start, stop, frame, boxes[count:])
            box_frames[count : count + found] = frame
            start, count = stop, count + found
        return count, start

    return run_frames


run_frames = _frame_loop(_sources_checksum())
