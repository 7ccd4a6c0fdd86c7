from dataclasses import replace
from functools import partial
from random import Random
from typing import Any
from unittest.mock import patch

import cocotb

from snn_rpn_hdl.core import Core
from snn_rpn_hdl.fabric import COMPACT, LARGE
from snn_rpn_hdl.tokens import INPUT_WORD
from snn_rpn_model.spec.background import allowance_table
from snn_rpn_model.spec.config import FRACTION_BITS
from snn_rpn_model.spec.presets import preset
from snn_rpn_model.spec.registers import REGISTERS, SETTINGS, register_writes
from snn_rpn_model.spec.tables import Decay, decay_table
from snn_rpn_model.spec.words import VECTOR_PIXELS
from snn_rpn_sim.blocks import LEAKY, ODD, QUICK_POLL, SMALL, scenario_tests
from snn_rpn_sim.checksums import CHECKSUMS, summed
from snn_rpn_sim.coverage import watched
from snn_rpn_sim.scenarios import SCENARIOS, Scenario, Word
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import Trace, fields_of, frame_items, item_clocks, unpack_frames, with_masks

CASES = {
    "default": (replace(preset("default"), width=64, height=33), watched(Core)),
    "paper-lateral": (
        replace(preset("paper"), width=50, height=38, pixel_threshold=1.5, lateral_weight=0.5),
        watched(Core),
    ),
    "two-engines-compact": (
        replace(replace(SMALL, **LEAKY | ODD), height=32, engines=2, lateral_weight=0.3),
        watched(partial(Core, fabric=COMPACT)),
    ),
    "quick-poll": (replace(SMALL, **QUICK_POLL), summed(Core)),
    # Its rows of neurons do not start on a group of the scan, and its last word of pixels is part full.
    "large-vectors": (replace(SMALL, width=41, height=32, stride=5), partial(Core, fabric=LARGE, lanes=VECTOR_PIXELS)),
}


async def read(bench: Testbench, name: str) -> int:
    bench.dut.bus__address.value = REGISTERS[name].address
    await bench.clock()
    await bench.settle()
    return int(bench.dut.bus__read_data.value)


def stimulus(scenario: Scenario, random: Random, lanes: int) -> tuple[list[int], Trace]:
    """The input words, and what they mean. The time constants are not the build's, so the tables must be written."""
    faster = {name: getattr(scenario.config, name) * 0.8 for name in ("tau_m_ms", "tau_g_ms", "pixel_tau_ms")}
    scenario = replace(scenario, config=replace(scenario.config, **faster))
    if lanes == 1:
        return (trace := Trace(scenario)).input_words, trace
    words, scenario = with_masks(scenario, random)
    return words, Trace(scenario)


async def check(bench: Testbench, trace: Trace, **stop: Any) -> None:
    lanes = max(len(bench.dut.i__payload) - INPUT_WORD.size, 1)
    words, trace = stimulus(trace.scenario, bench.random, lanes)
    await bench.write_registers(register_writes(trace.config, trace.scenario.origin_us))
    outputs = await bench.transfer({"i": words}, ragged=trace.scenario.ragged, **stop)
    if not stop:
        expected = [(step.closed_frame, step.proposals) for step in trace.steps if step.closed_frame]
        assert any(proposals for _, proposals in expected), "no neuron fires, so the bench would prove little"
        clocks = item_clocks(bench.config, outputs["o"], bench.arrivals["o"])
        bench.compare(frame_items(unpack_frames(bench.config, outputs["o"])), frame_items(expected), clocks=clocks)
        bench.compare([{name: await read(bench, name) for name in trace.registers}], [trace.registers])
        if hasattr(bench.dut, "checksums"):
            bench.compare([fields_of(CHECKSUMS.from_bits(int(bench.dut.checksums.value)))], [trace.checksums])


@cocotb.test()
async def registers_start_from_the_configuration_and_hold_what_is_written(dut: Any) -> None:
    bench = Testbench(dut)
    await bench.reset()
    expected = {name: register.value(bench.config) for name, register in REGISTERS.items()}
    for register in SETTINGS:
        bench.compare([{name: await read(bench, name) for name in REGISTERS}], [expected])
        value = bench.random.getrandbits(32)
        await bench.write_registers([(register.address, value)])
        expected[register.name] = value % 2 ** register.bits(bench.config)
    bench.compare([{name: await read(bench, name) for name in REGISTERS}], [expected])


@cocotb.test()
async def tables_that_amplify_saturate_the_potential(dut: Any) -> None:
    """No time constants give such tables, but a host may write them."""
    bench = Testbench(dut)
    # A gap of no ticks must change nothing, and leak and charge must add up to less than 2.
    factors = [Decay(leak=600, charge=400, fade=400), Decay(leak=400, charge=600, fade=400)]
    table = [decay_table(bench.config)[0], *(factors[age % 3 == 1] for age in range(1, bench.config.horizon_ticks))]
    scenario = SCENARIOS["saturation"](bench.config, bench.random)
    most = bench.config.state_max / 2**FRACTION_BITS
    with (
        patch("snn_rpn_model.plain.convolution.decay_table", return_value=table),
        patch("snn_rpn_model.spec.registers.decay_table", return_value=table),
    ):
        await bench.reset()
        await check(bench, Trace(replace(scenario, config=replace(scenario.config, threshold=most))))
        if hasattr(dut, "checksums"):  # every engine's multipliers meet these factors
            await bench.reset()
            await check(bench, Trace(SCENARIOS["rising_noise"](bench.config, bench.random)))
    bench.save_coverage()


@cocotb.skipif(not hasattr(getattr(cocotb, "top", None), "checksums"), reason="one case is enough")
@cocotb.test()
@cocotb.parametrize(inverted=[False, True])
async def any_least_count_comes_off_the_counts(dut: Any, inverted: bool) -> None:
    """A table of the background gives only small ones at this size, and few. A host may write any."""
    bench = Testbench(dut)
    config, random = bench.config, bench.random
    words = []
    for tick in range(0, 48, 2):  # four neurons fire on each, and a cell's counts run high
        x, y = (random.randrange(1, axis.neurons - 1) * axis.stride for axis in (config.x, config.y))
        words += [
            Word((tick + later) * config.tick_us, x, y) for later in (0, 1) for _ in range(random.randint(24, 32))
        ]
    scenario = SCENARIOS["rising_noise"](config, random)
    noise = [word for word in scenario.words[:-1:2] if word.t < words[-1].t]
    table = allowance_table(scenario.config)
    most = 2**config.count_bits - 1
    counts = [random.randrange(1, most) for _ in table]
    table = [row._replace(least_count=count ^ most * inverted) for row, count in zip(table, counts, strict=True)]
    with patch("snn_rpn_model.spec.background.allowance_table", return_value=table):
        await bench.reset()
        await check(bench, Trace(replace(scenario, words=[*sorted(words + noise), scenario.words[-1]])))


scenario, reset_in_mid_stream = scenario_tests(check, background=True)
