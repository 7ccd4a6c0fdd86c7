"""Each frame's fired neurons, with their cells' counts: the fast twin of `plain.proposals`."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.alarms import Stretches, stretches
from snn_rpn_model.spec.background import allowance_table
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Proposals, proposal_dtype
from snn_rpn_model.spec.geometry import Axis
from snn_rpn_model.spikes import Spikes, neuron_pitch, pixel_x_bits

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
        pitch, per_cell = neuron_pitch(config), 2 * config.bins
        self._pitch = np.uint32(pitch)
        self._fired = np.zeros(-(-config.y.neurons * pitch // 8) * 8, np.uint8)  # whole 64-bit words
        self._backgrounds, self._stretches = _backgrounds_by_mark(config), stretches(config)
        self._counts = np.zeros(self._fired.size * per_cell, np.uint32)
        across, down = _cells_by_pixel(config.x, per_cell, 0), _cells_by_pixel(config.y, per_cell * pitch, config.bins)
        self._cells = (np.uint64(pixel_x_bits(config)), across, down)
        self._most = 2**config.count_bits - 1
        self._dtype = proposal_dtype(config)
        self._frame = 1
        self.restless_frames = 0

    def feed(self, pixel_spikes: Spikes, neuron_spikes: Spikes) -> Proposals:
        """The proposals of the frames that these runs close."""
        # Each proposal was pending before, or comes from a new spike.
        room = np.empty(self._fired.size + len(neuron_spikes.places), self._dtype)
        spikes = (
            pixel_spikes.places,
            pixel_spikes.runs,
            neuron_spikes.places,
            neuron_spikes.grades,
            neuron_spikes.runs,
        )
        state = (self._frame, self._fired, self._pitch, self._counts)
        rules = (self._most, self._backgrounds, self._stretches)
        count, self._frame, restless = _accumulate(*spikes, *state, *self._cells, *rules, fields_of(room))
        self.restless_frames += restless
        room.resize(count, refcheck=False)
        return room


@lru_cache
def _backgrounds_by_mark(config: Config) -> NDArray[np.int64]:
    """What to take off a cell's counts. A fired neuron's mark is one more than the grade of its background."""
    return np.array([0, *([allowance.least_count - 1 for allowance in allowance_table(config)] or [0])])


@lru_cache
def _cells_by_pixel(axis: Axis, pitch: int, first_count: int) -> NDArray[np.void]:
    neuron, offset = np.divmod(np.maximum(np.arange(axis.pixels) - axis.margin, 0), axis.stride)
    cells = np.empty(axis.pixels, CELL)
    cells["start"], cells["count"] = neuron * pitch, neuron * pitch + first_count + offset // axis.bin_px
    return cells


@njit(cache=True, nogil=True)
def _accumulate(
    pixels: NDArray,
    runs: NDArray,
    neurons: NDArray,
    grades: NDArray | None,
    neuron_runs: NDArray,
    frame: int,
    fired: NDArray,
    pitch: np.uint32,
    counts: NDArray,
    x_bits: np.uint64,
    cells_x: NDArray,
    cells_y: NDArray,
    most: int,
    backgrounds: NDArray,
    rule: Stretches,
    proposals: ProposalFields,
) -> tuple[int, int, int]:
    """Gives the number of proposals, the frame that is now open, and the number of restless ones that it closed."""
    total, restless, counted, marked = 0, 0, np.uint64(0), np.uint64(0)
    for index, run in enumerate(runs):
        if run["frame"] != frame:
            first, total = total, _read_out(frame, fired, pitch, counts, most, backgrounds, proposals, total)
            restless += _is_restless(proposals.row[first:total], proposals.column[first:total], int(pitch) - 1, rule)
            frame = run["frame"]
        if index + 1 < len(runs) and runs[index + 1]["frame"] == frame:
            continue  # ticks do not matter here, so a frame's runs are taken together
        if counts.size:
            _count(pixels[counted : run["stop"]], x_bits, cells_x, cells_y, counts)
        _mark(neurons, grades, marked, neuron_runs[index]["stop"], fired)
        counted, marked = run["stop"], neuron_runs[index]["stop"]
    return total, frame, restless


@njit(cache=True)
def _count(pixels: NDArray, x_bits: np.uint64, cells_x: NDArray, cells_y: NDArray, counts: NDArray) -> None:
    x_mask = np.uint64((1 << x_bits) - 1)
    for index in range(len(pixels)):
        across, down = cells_x[pixels[index] & x_mask], cells_y[pixels[index] >> x_bits]
        by_column, by_row = down["start"] + across["count"], across["start"] + down["count"]
        counts[by_column] += 1
        counts[by_row] += 1


@njit(cache=True)
def _mark(neurons: NDArray, grades: NDArray | None, start: np.uint64, stop: np.uint64, fired: NDArray) -> None:
    for index in range(start, stop):
        fired[neurons[index]] = 1 if grades is None else 1 + grades[index]


@njit(cache=True)
def _is_restless(rows: NDArray, columns: NDArray, pitch: int, rule: Stretches) -> bool:
    if len(rows) < rule.least_fired * rule.least_busy:
        return False
    busy = fired = stretch_end = 0
    for index in range(len(rows)):
        neuron = rows[index] * pitch + columns[index]
        if neuron >= stretch_end:
            fired, stretch_end = 0, (neuron // rule.length + 1) * rule.length
        fired += 1
        busy += fired == rule.least_fired
    return busy >= rule.least_busy


@njit(cache=True)
def _read_out(
    frame: int,
    fired: NDArray,
    pitch: np.uint32,
    counts: NDArray,
    most: int,
    backgrounds: NDArray,
    proposals: ProposalFields,
    first: int,
) -> int:
    """Empties the buffer into `proposals`, from `first` on. Gives their new number."""
    frames, rows, columns, their_counts = proposals
    places, per_cell = _places_marked(fired), np.uint64(their_counts.shape[1])
    for index, place in enumerate(places):
        at, row = np.uint64(first + index), place // pitch
        frames[at], rows[at], columns[at] = frame, row, place - row * pitch
        background = backgrounds[fired[place]]
        for which in range(per_cell):
            their_counts[at, which] = max(min(counts[place * per_cell + which], most) - background, 0)
    fired.fill(0)
    counts.fill(0)
    return first + len(places)


@njit(cache=True)
def _places_marked(fired: NDArray) -> NDArray:
    """`np.flatnonzero`, several times faster."""
    places, count = np.empty(len(fired) + 1, np.uint32), np.uint64(0)
    for word, marks in enumerate(fired.view(np.uint64)):
        if marks:
            for byte in range(8):
                place = np.uint64(8 * word + byte)
                places[count] = place  # kept only if it is marked
                count += np.uint64(fired[place] != 0)
    return places[:count]
