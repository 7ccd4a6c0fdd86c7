"""Per frame: which neurons fired, and where in their cells the refractory spikes fell."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Proposals, proposal_dtype
from snn_rpn_model.spec.geometry import Axis
from snn_rpn_model.spikes import Spikes

# Along one axis: the offset of the counts of a pixel's cell, and that of the pixel's own count.
CELL = np.dtype([("start", np.uint32), ("count", np.uint32)])


class ProposalFields(NamedTuple):
    """How kernels take proposals, whose record type varies with the bins.

    Numba names a record type by a number that differs from process to process, so two cached versions of a kernel
    can share a name, and the wrong one run.
    """

    frame: NDArray
    row: NDArray
    column: NDArray
    counts: NDArray


def fields_of(proposals: Proposals) -> ProposalFields:
    return ProposalFields(*(proposals[name] for name in ProposalFields._fields))


class ProposalBuffer:
    def __init__(self, config: Config) -> None:
        self._fired = np.zeros((config.y.neurons, config.x.neurons), np.bool_)
        per_cell = 2 * config.bins
        self._counts = np.zeros(self._fired.size * per_cell, np.uint32)
        self._cells = (
            _cells_by_pixel(config.x, per_cell, 0),
            _cells_by_pixel(config.y, per_cell * config.x.neurons, config.bins),
        )
        self._most = 2**config.count_bits - 1
        self._dtype = proposal_dtype(config)
        self._frame = 1

    def feed(self, pixel_spikes: Spikes, neuron_spikes: Spikes) -> Proposals:
        """The proposals of the frames that these runs close."""
        # Each proposal was pending before, or comes from a new spike.
        room = np.empty(self._fired.size + len(neuron_spikes.x) + 1, self._dtype)
        state = (self._frame, self._fired, self._counts)
        count = _accumulate(pixel_spikes, neuron_spikes, *state, *self._cells, self._most, fields_of(room))
        self._frame = int(pixel_spikes.runs[-1]["frame"])
        room.resize(count, refcheck=False)
        return room


def _cells_by_pixel(axis: Axis, pitch: int, first_count: int) -> NDArray[np.void]:
    neuron, offset = np.divmod(np.maximum(np.arange(axis.pixels) - axis.margin, 0), axis.stride)
    cells = np.empty(axis.pixels, CELL)
    cells["start"], cells["count"] = neuron * pitch, neuron * pitch + first_count + offset // axis.bin_px
    return cells


@njit(cache=True, nogil=True)
def _accumulate(
    pixel_spikes: Spikes,
    neuron_spikes: Spikes,
    frame: int,
    fired: NDArray,
    counts: NDArray,
    cells_x: NDArray,
    cells_y: NDArray,
    most: int,
    proposals: ProposalFields,
) -> int:
    total = counted = marked = 0
    runs = pixel_spikes.runs
    for index, run in enumerate(runs):
        if run["frame"] != frame:
            total = _read_out(frame, fired, counts, most, proposals, total)
            frame = run["frame"]
        if index + 1 < len(runs) and runs[index + 1]["frame"] == frame:
            continue  # ticks do not matter here, so a frame's runs are taken together
        if counts.size:
            for spike in range(np.uint64(counted), np.uint64(run["stop"])):
                across, down = cells_x[pixel_spikes.x[spike]], cells_y[pixel_spikes.y[spike]]
                counts[down["start"] + across["count"]] += 1
                counts[across["start"] + down["count"]] += 1
        for spike in range(np.uint64(marked), np.uint64(neuron_spikes.runs[index]["stop"])):
            fired[neuron_spikes.y[spike], neuron_spikes.x[spike]] = True
        counted, marked = run["stop"], neuron_spikes.runs[index]["stop"]
    return total


@njit(cache=True)
def _read_out(frame: int, fired: NDArray, counts: NDArray, most: int, proposals: ProposalFields, first: int) -> int:
    """Empties the buffer into `proposals`, from `first` on. Gives their new number."""
    frames, rows, columns, their_counts = proposals
    pitch, per_cell, total = np.uint64(fired.shape[1]), np.uint64(their_counts.shape[1]), first
    for row in range(np.uint64(fired.shape[0])):
        for column in range(pitch):
            rows[np.uint64(total)], columns[np.uint64(total)] = row, column  # kept only if it fired: no branch
            total += fired[row, column]
    for index in range(np.uint64(first), np.uint64(total)):
        frames[index] = frame
        start = (rows[index] * pitch + columns[index]) * per_cell
        for which in range(per_cell):
            their_counts[index, which] = min(counts[start + which], most)
    fired.fill(False)
    counts.fill(0)
    return total
