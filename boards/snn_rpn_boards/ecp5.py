"""Lattice ECP5."""

from pathlib import Path
from typing import Any

from amaranth import ClockDomain, Instance, Module, Signal
from amaranth.lib import io
from amaranth.lib.cdc import ResetSynchronizer

from snn_rpn_boards.board import Family, Implementation
from snn_rpn_boards.ecp5_floorplan import place_memories
from snn_rpn_boards.nextpnr import place_and_route
from snn_rpn_boards.tools import run_tool
from snn_rpn_boards.yosys import synthesise
from snn_rpn_model.spec.errors import UserError

SITES = {"TRELLIS_COMB": "luts", "TRELLIS_FF": "flip_flops", "DP16KD": "ram_blocks", "MULT18X18D": "dsps"}
VCO_MHZ = sorted(range(400, 801), key=lambda mhz: abs(mhz - 600))  # the middle of its range is best


class Ecp5(Family):
    pin_attributes = {"IO_TYPE": "LVCMOS33", "PULLMODE": "UP"}  # noqa: RUF012
    clocks_mhz = range(25, 155, 5)
    ram_bits = {"LFE5U-25F": 56 * 18_432, "LFE5U-45F": 108 * 18_432, "LFE5U-85F": 208 * 18_432}  # noqa: RUF012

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
        synthesise(folder, "synth_ecp5 -top top -json top.json")
        if platform.device == "LFE5U-85F":
            place_memories(folder / "top.json")
        chip = [f"--{platform.device.removeprefix('LFE5U-').removesuffix('F')}k", "--speed", platform.speed]
        options = [*chip, "--package", f"CA{platform.package.replace('BG', 'BGA')}"]
        options += ["--lpf", "top.lpf", "--textcfg", "top.config"]
        # The default placer strands registers far from their RAM blocks, which costs 25 MHz on a full chip.
        options += ["--placer", "static"]
        routed = place_and_route("nextpnr-ecp5", options, SITES, folder, clock_mhz)
        run_tool("ecppack", "--compress", "top.config", "top.bit", folder=folder)
        return Implementation("Yosys and nextpnr", routed.used, routed.available, "top.bit", *routed[2:])
