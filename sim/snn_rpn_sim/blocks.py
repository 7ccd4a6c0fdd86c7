"""The tests that the core and each of its blocks share."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import cocotb

from snn_rpn_model.spec.config import Config
from snn_rpn_sim.scenarios import OF_THE_BACKGROUND, SCENARIOS, brief
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import Trace

# Sensors this small clear quickly, and short stamps wrap soon. Both have more pixels than one RAM bank holds.
SMALL = Config(width=62, height=35, stamp_bits=5, dead_time_ms=4, window=8, stride=6, bin_px=2, tau_m_ms=5, tau_g_ms=9)
LEAKY: dict[str, Any] = {"pixel_bits": 8, "pixel_threshold": 1.6, "pixel_tau_ms": 6}
ODD: dict[str, Any] = {"width": 37, "height": 57, "window": 13, "stride": 7, "bin_px": 3}
ODD |= {"tick_us": 256, "stamp_bits": 6, "tau_m_ms": 2, "tau_g_ms": 2, "pixel_tau_ms": 3}
# The poll visits half of the neurons on each tick, so a habit forms in a few.
QUICK_POLL: dict[str, Any] = {"tick_us": 16384, "tau_m_ms": 40, "tau_g_ms": 70}

# Runs a trace through a design that has just been reset. Given keywords that stop `transfer` early, it checks nothing.
Check = Callable[..., Awaitable[None]]


def scenario_tests(check: Check, sweeping_after: Sequence[int] = (), background: bool = False) -> tuple[Any, Any]:
    """cocotb tests for each scenario and for resets in mid-stream. Assign them to names in the bench's module.

    A reset comes in a stall, as an item goes in, and when one has been refused for each of `sweeping_after` clocks.
    The scenarios of the `background` are played only on request.
    """
    names = [name for name in SCENARIOS if background or name not in OF_THE_BACKGROUND]

    async def play(bench: Testbench, trace: Trace, **stop: int | None) -> None:
        await bench.reset(trace.config, trace.scenario.origin_us)
        await check(bench, trace, **stop)
        bench.save_coverage()

    @cocotb.test(name="scenario")
    @cocotb.parametrize(name=[cocotb.Param(name, name) for name in names])
    async def scenario(dut: Any, name: str) -> None:
        bench = Testbench(dut, name)
        await play(bench, Trace(SCENARIOS[name](bench.config, bench.random)))

    @cocotb.test(name="reset_in_mid_stream")
    async def reset_in_mid_stream(dut: Any) -> None:
        """The same stream again after the reset would trip over any state left from before it."""
        bench = Testbench(dut, "reset")
        trace = Trace(brief(bench.config, bench.random))
        for refused_clocks in (None, 0, *sweeping_after):
            await play(bench, trace, stop_after=40, stop_refused=refused_clocks)
            await play(bench, trace)

    return scenario, reset_in_mid_stream
