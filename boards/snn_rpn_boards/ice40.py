"""Lattice iCE40 UltraPlus."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from amaranth import ClockDomain, Instance, Module, Signal

from snn_rpn_boards.board import Family, Implementation
from snn_rpn_boards.nextpnr import place_and_route
from snn_rpn_boards.ram_blocks import RamKind
from snn_rpn_boards.reset import PowerOnReset
from snn_rpn_boards.tools import run_tool, versions
from snn_rpn_boards.yosys import count, synthesise
from snn_rpn_hdl.fabric import COMPACT
from snn_rpn_hdl.memories import SinglePortRam
from snn_rpn_model.spec.errors import UserError

SITES = {
    "ICESTORM_LC": "luts",
    "ICESTORM_RAM": "ram_blocks",
    "ICESTORM_SPRAM": "spram_blocks",
    "ICESTORM_DSP": "dsps",
}
RAM_START_UP_US = 15  # block RAM reads as zeros for a while after configuration
SYNTHESIS = ["synth_ice40 -dsp -spram -device u -top top -json top.json"]


class Spram(SinglePortRam):
    """In SPRAM blocks, of which the chip has four, each 16 bits wide."""

    def __init__(self, depth: int, width: int) -> None:
        super().__init__(depth, width, {"ram_style": "huge"})


class Ice40(Family):
    fabric = replace(COMPACT, pixel_ram=Spram, count_ram=Spram)
    pin_attributes = {"IO_STANDARD": "SB_LVCMOS", "PULLUP": 1}  # noqa: RUF012
    clocks_mhz = tuple(step * 1.5 for step in range(12, 33))
    resources = {"iCE40UP5K": {"luts": 5280, "ram_blocks": 30, "spram_blocks": 4, "dsps": 8}}  # noqa: RUF012
    ram_kinds = (
        RamKind("ram_blocks", {2: 2048, 4: 1024, 8: 512}, cost=64, lane_bits=8),
        RamKind("ram_blocks", {16: 256}, cost=64, lane_bits=1),
        RamKind("spram_blocks", {16: 16_384}, cost=2048, lane_bits=4, style="huge"),
    )

    def drive_clock(self, m: Module, platform: Any, clock_mhz: float) -> None:
        shift = 5 if clock_mhz <= 33 else 4  # keeps the VCO between 533 and 1,066 MHz
        m.domains.sync = sync = ClockDomain()
        locked = Signal()
        m.submodules.pll = Instance(
            "SB_PLL40_PAD",
            p_FEEDBACK_PATH="SIMPLE",
            p_DIVR=0,
            p_DIVF=round(clock_mhz * 2**shift / (platform.default_clk_frequency / 1e6)) - 1,
            p_DIVQ=shift,
            p_FILTER_RANGE=1,
            i_PACKAGEPIN=platform.request(platform.default_clk, dir="-").io,
            i_RESETB=1,
            i_BYPASS=0,
            o_PLLOUTGLOBAL=sync.clk,
            o_LOCK=locked,
        )
        m.submodules.reset = PowerOnReset(locked, RAM_START_UP_US * clock_mhz)

    def implement(self, platform: Any, folder: Path, clock_mhz: float) -> Implementation:
        cells = synthesise(folder, *SYNTHESIS)
        refuse_untimed_dsps(folder / "top.json")
        options = ["--up5k", "--package", platform.package.lower(), "--pcf", "top.pcf", "--asc", "top.asc"]
        routed = place_and_route("nextpnr-ice40", options, SITES, folder, clock_mhz)
        run_tool("icepack", "top.asc", "top.bin", folder=folder)
        used = routed.used | {"flip_flops": count(cells, "SB_DFF")}
        tools = versions("yosys", "nextpnr-ice40")
        return Implementation("Yosys and nextpnr", tools, used, routed.available, "top.bin", *routed[2:])


def refuse_untimed_dsps(netlist: Path) -> None:
    """nextpnr takes every DSP port for a register. Its Fmax is true only if Yosys has really put them there."""
    for name, cell in json.loads(netlist.read_text())["modules"]["top"]["cells"].items():
        if cell["type"] == "SB_MAC16":
            modes = [
                int(cell["parameters"][key], 2) for key in ("A_REG", "B_REG", "TOPOUTPUT_SELECT", "BOTOUTPUT_SELECT")
            ]
            addends = cell["connections"]["C"] + cell["connections"]["D"]  # a net is a number, a constant is text
            if modes != [1, 1, 1, 1] or any(isinstance(bit, int) for bit in addends):
                raise UserError(f"the DSP block {name} lacks a register, so a path through it could not be timed")
