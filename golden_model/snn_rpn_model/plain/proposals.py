"""For each frame: which neurons fired, and where in their cells there were more spikes than usual."""

from collections import Counter, defaultdict
from typing import NamedTuple

from snn_rpn_model.spec.alarms import stretches
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Axis, Place


class Proposal(NamedTuple):
    column: int
    row: int
    counts: list[int]  # by column bin, then by row bin


class ProposalBuffer:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._fired: dict[Place, int] = {}  # with the least count of its latest firing
        self._counts: dict[Place, list[int]] = defaultdict(lambda: [0] * 2 * config.bins)

    def add(self, x: int, y: int, fired: dict[Place, int]) -> None:
        """A pixel's spike, and the neurons that it fired."""
        config = self._config
        self._fired |= fired
        if config.bins:
            (column, bin_x), (row, bin_y) = cell_and_bin(config.x, x), cell_and_bin(config.y, y)
            counts = self._counts[column, row]
            for which in (bin_x, config.bins + bin_y):
                counts[which] = min(counts[which] + 1, 2**config.count_bits - 1)

    def is_restless(self) -> bool:
        rule, columns = stretches(self._config), self._config.x.neurons
        by_stretch = Counter((row * columns + column) // rule.length for column, row in self._fired)
        return sum(fired >= rule.least_fired for fired in by_stretch.values()) >= rule.least_busy

    def read_out(self) -> list[Proposal]:
        """In raster order. It empties the buffer."""
        proposals = []
        for column, row in sorted(self._fired, key=lambda place: place[::-1]):
            background = self._fired[column, row] - 1
            proposals.append(Proposal(column, row, [max(count - background, 0) for count in self._counts[column, row]]))
        self._fired.clear()
        self._counts.clear()
        return proposals


def cell_and_bin(axis: Axis, pixel: int) -> tuple[int, int]:
    cell, offset = divmod(max(pixel - axis.margin, 0), axis.stride)
    return cell, offset // axis.bin_px
