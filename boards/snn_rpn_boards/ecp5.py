"""Lattice ECP5."""

from pathlib import Path
from typing import Any

from amaranth import ClockDomain, Instance, Module, Signal
from amaranth.lib import io
from amaranth.lib.cdc import ResetSynchronizer

from snn_rpn_boards.board import Family, Implementation
from snn_rpn_boards.nextpnr import place_and_route
from snn_rpn_boards.tools import run_tool
from snn_rpn_boards.yosys import synthesise

SITES = {"TRELLIS_COMB": "luts", "TRELLIS_FF": "flip_flops", "DP16KD": "ram_blocks", "MULT18X18D": "dsps"}
STEP_MHZ = 5  # of the PLL's phase detector
VCO_MHZ = 600  # the middle of its range


class Ecp5(Family):
    pin_attributes = {"IO_TYPE": "LVCMOS33", "PULLMODE": "UP"}  # noqa: RUF012
    clocks_mhz = range(25, 155, STEP_MHZ)
    ram_bits = {"LFE5U-25F": 56 * 18_432, "LFE5U-45F": 108 * 18_432, "LFE5U-85F": 208 * 18_432}  # noqa: RUF012

    def drive_clock(self, m: Module, platform: Any, clock_mhz: float) -> None:
        m.domains.sync = sync = ClockDomain()
        m.submodules.oscillator = oscillator = io.Buffer("i", platform.request(platform.default_clk, dir="-"))
        locked, divider = Signal(), round(VCO_MHZ / clock_mhz)
        m.submodules.pll = Instance(
            "EHXPLLL",
            p_CLKI_DIV=round(platform.default_clk_frequency / 1e6 / STEP_MHZ),
            p_CLKFB_DIV=round(clock_mhz / STEP_MHZ),
            p_CLKOP_DIV=divider,
            p_CLKOP_CPHASE=divider // 2 - 1,
            p_CLKOP_ENABLE="ENABLED",
            p_FEEDBK_PATH="CLKOP",
            # The loop filter, as Project Trellis's ecppll sets it.
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            i_CLKI=oscillator.i,
            i_CLKFB=sync.clk,
            i_RST=0,
            i_STDBY=0,
            o_CLKOP=sync.clk,
            o_LOCK=locked,
        )
        m.submodules.reset = ResetSynchronizer(~locked)

    def implement(self, platform: Any, folder: Path, clock_mhz: float) -> Implementation:
        synthesise(folder, "synth_ecp5 -top top -json top.json")
        chip = [f"--{platform.device.removeprefix('LFE5U-').removesuffix('F')}k", "--speed", platform.speed]
        options = [*chip, "--package", f"CA{platform.package.replace('BG', 'BGA')}"]
        options += ["--lpf", "top.lpf", "--textcfg", "top.config"]
        # The default placer strands registers far from their RAM blocks, which costs 25 MHz on a full chip.
        options += ["--placer", "static"]
        routed = place_and_route("nextpnr-ecp5", options, SITES, folder, clock_mhz)
        run_tool("ecppack", "--compress", "top.config", "top.bit", folder=folder)
        return Implementation("Yosys and nextpnr", routed.used, routed.available, "top.bit", *routed[2:])
