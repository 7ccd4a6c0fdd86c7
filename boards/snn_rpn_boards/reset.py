"""The reset that follows configuration."""

import math

from amaranth import ClockDomain, ClockSignal, Elaboratable, Module, ResetSignal, Signal, Value
from amaranth.build import Platform
from amaranth.lib.cdc import ResetSynchronizer


class PowerOnReset(Elaboratable):
    """Holds `sync` in reset until its clock has been `steady` for `least_clocks` clocks or more."""

    def __init__(self, steady: Value, least_clocks: float) -> None:
        self._steady, self._bits = steady, math.ceil(math.log2(least_clocks))

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.domains.starting = starting = ClockDomain(local=True)
        m.submodules.synchroniser = ResetSynchronizer(~self._steady, domain="starting")
        clocks, waiting = Signal(self._bits + 1), Signal(init=1)
        m.d.starting += clocks.eq(clocks + 1)
        with m.If(clocks[-1]):
            m.d.starting += waiting.eq(0)
        m.d.comb += [starting.clk.eq(ClockSignal()), ResetSignal().eq(waiting)]
        return m
