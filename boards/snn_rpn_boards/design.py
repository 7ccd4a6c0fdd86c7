"""A configuration on a board, before any tool has run."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from snn_rpn_boards.board import Board
from snn_rpn_boards.cores import make_core
from snn_rpn_boards.ram_blocks import count_ram_blocks
from snn_rpn_hdl.system import System
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError


@dataclass(frozen=True)
class Design:
    board: Board
    config: Config
    device: str
    clustering: str
    clock_mhz: float

    @classmethod
    def choose(
        cls, board: Board, config: Config, device: str | None, clustering: str, clock_mhz: float | None = None
    ) -> "Design":
        """The board's defaults fill in what is None."""
        device = (device or next(iter(board.devices))).upper()
        for name, value, choices in (("device", device, board.devices), ("clustering", clustering, board.clock_mhz)):
            if value not in choices:
                raise UserError(f"{name} = {value!r} is not one of {', '.join(choices)} on this board")
        clock_mhz = board.clock_mhz[clustering] if clock_mhz is None else clock_mhz
        board.family.check_clock(clock_mhz)
        return cls(board, config, device, clustering, clock_mhz)

    def core(self) -> Any:
        return make_core(self.config, self.clustering, self.board.family.fabric)

    def system(self, port_options: dict[str, Any] | None = None) -> System:
        name = self.board.devices[self.device].__name__.removesuffix("Platform").rstrip("_")
        options: dict[str, Any] = {"name": name, "port_options": port_options, **self.board.buffers}
        options["guards_time"] = self.board.family.fabric.fast_clock  # the iCE40 has no room for that
        return System(self.config, core=self.core(), clock_hz=self.clock_mhz * 1e6, **options)

    @property
    def resources(self) -> dict[str, int]:
        return self.board.resources(self.device)

    @cached_property
    def ram_blocks(self) -> dict[str, int]:
        """Of each kind, the link's buffers included."""
        return count_ram_blocks(self.system(), self.board.family.ram_kinds)

    def memory_fits(self, device: str) -> bool:
        return all(blocks <= self.board.resources(device)[kind] for kind, blocks in self.ram_blocks.items())
