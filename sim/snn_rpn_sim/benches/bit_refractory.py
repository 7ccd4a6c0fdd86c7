from dataclasses import replace
from functools import partial
from typing import Any

import cocotb

from snn_rpn_hdl.bit_refractory import BitRefractory
from snn_rpn_hdl.fabric import COMPACT
from snn_rpn_model.spec.geometry import waking_step
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.benches.refractory import check
from snn_rpn_sim.blocks import SMALL, scenario_tests
from snn_rpn_sim.coverage import watched
from snn_rpn_sim.scenarios import Scenario, Word
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import Trace

# Each has three words to a row, the last with one pixel. The second's height divides its horizon.
CASES = {
    "fast": (replace(SMALL, width=65), watched(BitRefractory)),
    "compact": (replace(SMALL, width=33, height=32, stamp_bits=7), watched(partial(BitRefractory, fabric=COMPACT))),
}


@cocotb.test()
async def each_row_wakes_on_its_own_tick(dut: Any) -> None:
    """A pixel of each row gets an event on every tick, so a waking that is early or late shows."""
    bench = Testbench(dut)
    config, horizon = bench.config, bench.config.horizon_ticks
    last_to_wake = (config.width - 1, config.height - waking_step(config.height))
    for dead_ticks in (0, 1, 2, 7, horizon):
        pixels = [last_to_wake, *((bench.random.randrange(config.width), y) for y in range(config.height))]
        ticks = range(dead_ticks + 3)
        words = [Word(tick * config.tick_us, *pixel) for tick in ticks for pixel in pixels + pixels[:2]]
        setting = replace(config, dead_time_ms=dead_ticks * config.tick_us / 1000)
        await bench.reset(setting)
        await check(bench, Trace(Scenario(setting, [*words, Word(0, kind=Kind.FLUSH)], ragged=dead_ticks != 1)))
    bench.save_coverage()


scenario, reset_in_mid_stream = scenario_tests(check, sweeping_after=[4, 9])
