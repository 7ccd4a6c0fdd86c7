"""AMD (Xilinx) 7 series: Vivado where it is installed, and otherwise its project and Yosys's cell counts."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from amaranth import ClockDomain, Instance, Module, Signal
from amaranth.lib import io
from amaranth.lib.cdc import ResetSynchronizer

from snn_rpn_boards.board import Family, Implementation
from snn_rpn_boards.limits import missed_timing, refuse_overflow
from snn_rpn_boards.tools import ToolError, progress
from snn_rpn_boards.verilog import write_verilog
from snn_rpn_boards.yosys import count, synthesise
from snn_rpn_hdl.fabric import Fabric
from snn_rpn_hdl.memories import BankedRam

RESOURCES = {  # RAM blocks are counted in halves of 18 kbit
    "xc7a35ti": {"luts": 20_800, "flip_flops": 41_600, "ram_blocks": 100, "dsps": 90},
    "xc7a100ti": {"luts": 63_400, "flip_flops": 126_800, "ram_blocks": 270, "dsps": 240},
}
LUT_MEMORIES = {"RAM32M": 4, "RAM64M": 4, "RAM32X1D": 2, "RAM64X1D": 2, "RAM128X1D": 4, "RAM256X1S": 4, "SRL": 1}
VCO_MHZ = 1200


class BlockRam(BankedRam):
    """Left alone, the tools would put the shallow memories in LUTs."""

    def __init__(self, depth: int, width: int) -> None:
        super().__init__(depth, width, {"ram_style": "block"})


class Xc7(Family):
    fabric = Fabric(BlockRam, BlockRam, BlockRam)
    pin_attributes = {"IOSTANDARD": "LVCMOS33", "PULLUP": "TRUE"}  # noqa: RUF012
    clocks_mhz = (25, 40, 50, 60, 75, 80, 100, 120, 150)
    ram_bits = {device: resources["ram_blocks"] * 18_432 for device, resources in RESOURCES.items()}  # noqa: RUF012

    def drive_clock(self, m: Module, platform: Any, clock_mhz: float) -> None:
        m.domains.sync = sync = ClockDomain()
        m.submodules.oscillator = oscillator = io.Buffer("i", platform.request(platform.default_clk, dir="-"))
        feedback, unbuffered, locked = Signal(), Signal(), Signal()
        m.submodules.pll = Instance(
            "PLLE2_BASE",
            p_CLKIN1_PERIOD=1e9 / platform.default_clk_frequency,
            p_CLKFBOUT_MULT=round(VCO_MHZ * 1e6 / platform.default_clk_frequency),
            p_CLKOUT0_DIVIDE=round(VCO_MHZ / clock_mhz),
            i_CLKIN1=oscillator.i,
            i_CLKFBIN=feedback,
            i_RST=0,
            i_PWRDWN=0,
            o_CLKFBOUT=feedback,
            o_CLKOUT0=unbuffered,
            o_LOCKED=locked,
        )
        m.submodules.clock_buffer = Instance("BUFG", i_I=unbuffered, o_O=sync.clk)
        m.submodules.reset = ResetSynchronizer(~locked)

    def implement(self, platform: Any, folder: Path, clock_mhz: float) -> Implementation:
        available = RESOURCES[platform.device]
        cells = synthesise(
            folder, "synth_xilinx -family xc7 -flatten -top top", "tee -q -o ram.txt select -list t:RAMB*"
        )
        used = {
            "luts": count(cells, "LUT", "INV") + sum(luts * count(cells, kind) for kind, luts in LUT_MEMORIES.items()),
            "flip_flops": count(cells, "FD"),
            "ram_blocks": count(cells, "RAMB18") + 2 * count(cells, "RAMB36"),
            "dsps": count(cells, "DSP48"),
        }
        refuse_overflow(used, available)
        write_verilog((folder / "top.il").read_text(), folder, attributes=True)
        if not shutil.which("vivado"):
            return Implementation("Yosys alone", used, available)
        return Implementation("Vivado; cells by Yosys", used, available, "top.bit", run_vivado(folder, clock_mhz))


def run_vivado(folder: Path, clock_mhz: float) -> float:
    """Returns Fmax. Vivado writes a bitstream even when timing is missed."""
    with progress("Running Vivado"):
        command = [str(shutil.which("vivado")), "-mode", "batch", "-log", "vivado.log", "-source", "top.tcl"]
        result = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        raise ToolError("Vivado", result.stdout + result.stderr)
    timing = (folder / "top_timing.rpt").read_text()
    slack = re.search(r"WNS\(ns\).*\n[ -]+\n +(-?\d+\.\d+)", timing)
    if not slack:
        raise ToolError("Vivado", "top_timing.rpt has no timing summary")
    fmax_mhz = 1000 / (1000 / clock_mhz - float(slack[1]))
    if "All user specified timing constraints are met" not in timing:
        raise missed_timing(fmax_mhz, clock_mhz, folder / "top_timing.rpt")
    return round(fmax_mhz, 1)
