"""Lattice ECP5."""

from pathlib import Path
from typing import Any

from amaranth import ClockDomain, Instance, Module, Signal
from amaranth.lib import io
from amaranth.lib.cdc import ResetSynchronizer

from snn_rpn_boards.board import Family, Implementation
from snn_rpn_boards.ecp5_floorplan import place_memories
from snn_rpn_boards.nextpnr import place_and_route
from snn_rpn_boards.ram_blocks import RamKind
from snn_rpn_boards.tools import run_tool, versions
from snn_rpn_boards.yosys import synthesise
from snn_rpn_model.spec.errors import UserError

SITES = {"TRELLIS_COMB": "luts", "TRELLIS_FF": "flip_flops", "DP16KD": "ram_blocks", "MULT18X18D": "dsps"}
SYNTHESIS = ["synth_ecp5 -top top -json top.json"]
VCO_MHZ = sorted(range(400, 801), key=lambda mhz: abs(mhz - 600))  # the middle of its range is best


class Ecp5(Family):
    pin_attributes = {"IO_TYPE": "LVCMOS33", "PULLMODE": "UP"}  # noqa: RUF012
    clocks_mhz = range(25, 155, 5)
    resources = {  # noqa: RUF012
        "LFE5U-25F": {"luts": 24_288, "flip_flops": 24_288, "ram_blocks": 56, "dsps": 28},
        "LFE5U-45F": {"luts": 43_848, "flip_flops": 43_848, "ram_blocks": 108, "dsps": 72},
        "LFE5U-85F": {"luts": 83_640, "flip_flops": 83_640, "ram_blocks": 208, "dsps": 156},
    }
    ram_kinds = (
        RamKind("ram_blocks", {1: 16_384, 2: 8192, 4: 4096, 9: 2048, 18: 1024, 36: 512}, cost=128, lane_bits=9),
        RamKind(None, {4: 16}, cost=4, lane_bits=4, style="distributed"),
    )

    def drive_clock(self, m: Module, platform: Any, clock_mhz: float) -> None:
        m.domains.sync = sync = ClockDomain()
        m.submodules.oscillator = oscillator = io.Buffer("i", platform.request(platform.default_clk, dir="-"))
        oscillator_mhz = platform.default_clk_frequency / 1e6
        vco_mhz = next((mhz for mhz in VCO_MHZ if mhz % oscillator_mhz == mhz % clock_mhz == 0), None)
        if vco_mhz is None:
            raise UserError(f"the PLL cannot make clock_mhz = {clock_mhz:g} from {oscillator_mhz:g} MHz")
        locked, feedback = Signal(), Signal()
        # One output only closes the loop, so that the phase detector gets the whole oscillator: it needs 10 MHz.
        m.submodules.pll = Instance(
            "EHXPLLL",
            p_CLKI_DIV=1,
            p_CLKFB_DIV=1,
            p_CLKOP_DIV=round(vco_mhz / oscillator_mhz),
            p_CLKOP_CPHASE=round(vco_mhz / oscillator_mhz) - 1,
            p_CLKOP_ENABLE="ENABLED",
            p_CLKOS_DIV=round(vco_mhz / clock_mhz),
            p_CLKOS_CPHASE=round(vco_mhz / clock_mhz) - 1,
            p_CLKOS_ENABLE="ENABLED",
            p_FEEDBK_PATH="CLKOP",
            # The loop filter, as Project Trellis's ecppll sets it.
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            i_CLKI=oscillator.i,
            i_CLKFB=feedback,
            i_RST=0,
            i_STDBY=0,
            o_CLKOP=feedback,
            o_CLKOS=sync.clk,
            o_LOCK=locked,
        )
        m.submodules.reset = ResetSynchronizer(~locked)

    def implement(self, platform: Any, folder: Path, clock_mhz: float) -> Implementation:
        synthesise(folder, *SYNTHESIS)
        if platform.device == "LFE5U-85F":
            place_memories(folder / "top.json")
        chip = [f"--{platform.device.removeprefix('LFE5U-').removesuffix('F')}k", "--speed", platform.speed]
        options = [*chip, "--package", f"CA{platform.package.replace('BG', 'BGA')}"]
        options += ["--lpf", "top.lpf", "--textcfg", "top.config"]
        # The default placer strands registers far from their RAM blocks, which costs 25 MHz on a full chip.
        options += ["--placer", "static"]
        routed = place_and_route("nextpnr-ecp5", options, SITES, folder, clock_mhz)
        run_tool("ecppack", "--compress", "top.config", "top.bit", folder=folder)
        tools = versions("yosys", "nextpnr-ecp5")
        return Implementation("Yosys and nextpnr", tools, routed.used, routed.available, "top.bit", *routed[2:])
