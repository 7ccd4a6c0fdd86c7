"""What the build needs to know about a board, and about its family of chips."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amaranth import Module
from amaranth.build import Platform

from snn_rpn_boards.ram_blocks import RamKind
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_model.spec.errors import UserError


@dataclass(frozen=True)
class Implementation:
    """What the tools made of a design. Without place and route there is no bitstream and no Fmax."""

    tools: str
    versions: dict[str, str]  # by tool
    cells: dict[str, int]  # luts, flip_flops, ram_blocks, dsps, and what else the family has
    available: dict[str, int] = field(default_factory=dict)
    bitstream: str | None = None
    fmax_mhz: float | None = None
    seed: int | None = None


class Family(ABC):
    fabric: Fabric = FAST
    pin_attributes: dict[str, Any]  # of a 3.3 V pin with a pull-up
    clocks_mhz: Sequence[float]  # that its PLL makes
    resources: dict[str, dict[str, int]]  # by chip
    ram_kinds: Sequence[RamKind]

    def check_clock(self, clock_mhz: float) -> None:
        if clock_mhz not in self.clocks_mhz:
            raise UserError(f"clock_mhz = {clock_mhz:g} is not one of {', '.join(f'{c:g}' for c in self.clocks_mhz)}")

    def with_tools(self, tools: str | None) -> "Family":
        """As it is built by "open" tools or by "vivado", or for None by those that are installed."""
        if tools not in (None, "open"):
            raise UserError(f"tools = {tools!r} is only for Xilinx boards")
        return self

    def why_no_bitstream(self) -> str | None:
        return None

    @abstractmethod
    def drive_clock(self, m: Module, platform: Any, clock_mhz: float) -> None:
        """Makes the `sync` domain, held in reset until its clock is steady."""

    @abstractmethod
    def implement(self, platform: Any, folder: Path, clock_mhz: float) -> Implementation:
        """Runs the tools on top.il and the constraints in `folder`."""


@dataclass(frozen=True)
class Board:
    family: Family
    devices: dict[str, type[Platform]]  # amaranth-boards platforms; the first is the default
    clock_mhz: dict[str, float]  # by where the clustering runs
    aer_pins: list[str]  # request, acknowledge, then the data lines from bit 0 up
    programmer: list[str]  # a command that takes the bitstream's path
    buffers: dict[str, int]  # of the link; see `System`
    parameters: dict[str, Any] = field(default_factory=dict)  # defaults that suit the chip and change no result
    pulled_up: tuple[str, ...] = ()  # pins that must not be left to the chip's own pull-downs

    def resources(self, device: str) -> dict[str, int]:
        chip = self.devices[device].device
        if chip not in self.family.resources:
            raise UserError(f"the chip {chip} is not one of {', '.join(self.family.resources)}")
        return self.family.resources[chip]


def pmod_pins(*connectors: int) -> list[str]:
    return [f"pmod_{connector}:{pin}" for connector in connectors for pin in (1, 2, 3, 4, 7, 8, 9, 10)]
