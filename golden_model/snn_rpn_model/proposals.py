"""Per frame: which neurons fired, and where in their cells the refractory spikes fell."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Proposals, proposal_dtype
from snn_rpn_model.spec.geometry import Axis
from snn_rpn_model.spikes import Spikes


class ProposalBuffer:
    def __init__(self, config: Config) -> None:
        layer = (config.y.neurons, config.x.neurons)
        self._fired = np.zeros(layer, np.bool_)
        self._counts = np.zeros((*layer, 2 * config.bins), np.uint16)
        self._cells = (_cells_by_pixel(config.x, 0), _cells_by_pixel(config.y, config.bins))
        self._most = 2**config.count_bits - 1
        self._dtype = proposal_dtype(config)
        self._frame = 1

    def feed(self, pixel_spikes: Spikes, neuron_spikes: Spikes) -> Proposals:
        """The proposals of the frames that these runs close."""
        # Each proposal was pending before, or comes from a new spike.
        room = np.empty(self._fired.size + len(neuron_spikes.x), self._dtype)
        state = (self._frame, self._fired, self._counts)
        count = _accumulate(pixel_spikes, neuron_spikes, *state, *self._cells, self._most, room, room["counts"])
        self._frame = int(pixel_spikes.runs[-1]["frame"])
        return room[:count]


def _cells_by_pixel(axis: Axis, first_count: int) -> NDArray[np.uint16]:
    """For each pixel, the neuron whose cell holds it, and which of that neuron's counts it adds to."""
    neuron, offset = np.divmod(np.maximum(np.arange(axis.pixels) - axis.margin, 0), axis.stride)
    return np.stack([neuron, first_count + offset // axis.bin_px], axis=1).astype(np.uint16)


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
    proposals: Proposals,
    proposal_counts: NDArray,
) -> int:
    total = 0
    for index, run in enumerate(pixel_spikes.runs):
        if run["frame"] != frame:
            for row in range(fired.shape[0]):
                for column in range(fired.shape[1]):
                    if fired[row, column]:
                        proposal = proposals[total]
                        proposal["frame"], proposal["row"], proposal["column"] = frame, row, column
                        for which in range(counts.shape[2]):
                            proposal_counts[total, which] = counts[row, column, which]
                        total += 1
            fired.fill(False)
            counts.fill(0)
            frame = run["frame"]

        if counts.size:
            for spike in range(np.uint64(run["start"]), np.uint64(run["stop"])):
                x, y = pixel_spikes.x[spike], pixel_spikes.y[spike]
                cell_row, cell_column = cells_y[y, 0], cells_x[x, 0]
                for count in (cells_x[x, 1], cells_y[y, 1]):
                    counts[cell_row, cell_column, count] = min(counts[cell_row, cell_column, count] + 1, most)
        firing = neuron_spikes.runs[index]
        for spike in range(np.uint64(firing["start"]), np.uint64(firing["stop"])):
            fired[neuron_spikes.y[spike], neuron_spikes.x[spike]] = True
    return total
