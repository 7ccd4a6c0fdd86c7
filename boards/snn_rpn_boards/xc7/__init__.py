"""AMD (Xilinx) 7 series, by Vivado or by the open tools."""

from pathlib import Path
from typing import Any

from amaranth import ClockDomain, Const, Instance, Module, Signal
from amaranth.lib import io

from snn_rpn_boards.board import Family, Implementation
from snn_rpn_boards.ram_blocks import RamKind
from snn_rpn_boards.reset import PowerOnReset
from snn_rpn_boards.xc7 import open_flow, toolbox, vivado
from snn_rpn_hdl.fabric import Fabric
from snn_rpn_hdl.memories import BankedRam
from snn_rpn_model.spec.errors import UserError

START_UP_CLOCKS = 64  # configuration releases the flip-flops out of step with the clock


class BlockRam(BankedRam):
    """Left alone, the tools would put the shallow memories in LUTs."""

    WIDE_BANK_BITS = 10  # the open flow's blocks are at most 18 bits wide, so a shallower bank would half fill them

    def __init__(self, depth: int, width: int) -> None:
        super().__init__(depth, width, {"ram_style": "block"})


class Xc7(Family):
    """With Vivado."""

    fabric = Fabric(BlockRam, BlockRam, BlockRam)
    pin_attributes = {"IOSTANDARD": "LVCMOS33", "PULLTYPE": "PULLUP"}  # noqa: RUF012
    clocks_mhz: tuple[int, ...] = (25, 40, 50, 60, 75, 80, 100, 120, 150)
    vco_mhz = 1200
    resources = {  # noqa: RUF012  # RAM blocks are counted in halves of 18 kbit
        "xc7a35ti": {"luts": 20_800, "flip_flops": 41_600, "ram_blocks": 100, "dsps": 90},
        "xc7a100ti": {"luts": 63_400, "flip_flops": 126_800, "ram_blocks": 270, "dsps": 240},
    }
    ram_kinds = (RamKind("ram_blocks", {1: 16_384, 2: 8192, 4: 4096, 9: 2048, 18: 1024}, cost=129, lane_bits=9),)

    def with_tools(self, tools: str | None) -> Family:
        if tools == "vivado" or (tools is None and vivado.is_installed()):
            return self
        if found := toolbox.find():
            return OpenXc7(found)
        if tools == "open":
            raise UserError(f"the open Xilinx tools are not installed; {toolbox.HOW_TO_GET}")
        return self

    def why_no_bitstream(self) -> str | None:
        if vivado.is_installed():
            return None
        return f"Vivado is not on the PATH. The open tools make one with --tools open; {toolbox.HOW_TO_GET}"

    def drive_clock(self, m: Module, platform: Any, clock_mhz: float) -> None:
        m.domains.sync = sync = ClockDomain()
        m.submodules.oscillator = oscillator = io.Buffer("i", platform.request(platform.default_clk, dir="-"))
        oscillator_mhz = platform.default_clk_frequency / 1e6
        if clock_mhz == oscillator_mhz:
            unbuffered, locked = oscillator.i, Const(1)
        else:
            feedback, unbuffered, locked = Signal(), Signal(), Signal()
            m.submodules.pll = Instance(
                "PLLE2_BASE",
                p_CLKIN1_PERIOD=1000 / oscillator_mhz,
                p_CLKFBOUT_MULT=round(self.vco_mhz / oscillator_mhz),
                p_CLKFBOUT_PHASE=0.0,  # nextpnr's default is one degree
                p_CLKOUT0_DIVIDE=round(self.vco_mhz / clock_mhz),
                p_CLKOUT0_PHASE=0.0,
                i_CLKIN1=oscillator.i,
                i_CLKFBIN=feedback,
                i_RST=0,
                i_PWRDWN=0,
                o_CLKFBOUT=feedback,
                o_CLKOUT0=unbuffered,
                o_LOCKED=locked,
            )
        m.submodules.clock_buffer = Instance("BUFG", i_I=unbuffered, o_O=sync.clk)
        m.submodules.reset = PowerOnReset(locked, START_UP_CLOCKS)

    def implement(self, platform: Any, folder: Path, clock_mhz: float) -> Implementation:
        return vivado.implement(self.resources[platform.device], folder, clock_mhz)


class OpenXc7(Xc7):
    # nextpnr always writes the PLL's lock and filter tables for a multiplier of 8.
    clocks_mhz = (25, 40, 50, 80, 100)
    vco_mhz = 800

    def __init__(self, tools: toolbox.Toolbox) -> None:
        self._tools = tools

    def why_no_bitstream(self) -> str | None:
        return None

    def implement(self, platform: Any, folder: Path, clock_mhz: float) -> Implementation:
        return open_flow.implement(self._tools, platform, self.resources[platform.device], folder, clock_mhz)
