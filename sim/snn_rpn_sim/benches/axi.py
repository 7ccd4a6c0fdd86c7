"""The AXI wrapper under cocotbext-axi. The tests of `export` also run these on the exported Verilog."""

from dataclasses import replace
from typing import Any

import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge, gather

from snn_rpn_hdl.axi.wrapper import AxiWrapper
from snn_rpn_model.spec.axi import InputPort
from snn_rpn_model.spec.presets import preset
from snn_rpn_model.spec.registers import IDENTITY, REGISTERS, SETTINGS
from snn_rpn_model.spec.softcore import SOFTCORE_IDENTITY, core_registers
from snn_rpn_model.spec.time_guard import TIME_REGISTERS
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.axi_testbench import ADDRESSES, CLOCK_STEPS, AxiTestbench, HeldOutputs
from snn_rpn_sim.scenarios import SCENARIOS, Scenario, Word
from snn_rpn_sim.testbench import QUIET_CLOCKS, STUCK_CLOCKS
from snn_rpn_sim.time_faults import HOUR_US, time_bits
from snn_rpn_sim.vectors import answer, encode

CASES = {
    "evt21": (
        preset(width=48, height=32, frame_ms=5),
        lambda config: HeldOutputs(AxiWrapper(config, InputPort("evt21"))),
    )
}

test = cocotb.test(timeout_time=STUCK_CLOCKS * CLOCK_STEPS, timeout_unit="step")


async def powered_up(dut: Any, name: str, ragged: bool = True) -> AxiTestbench:
    bench = AxiTestbench(dut, name)
    await bench.power_up(ragged)
    return bench


def traffic(bench: AxiTestbench, start_us: int = 0) -> Scenario:
    """A few frames, for the settings that the design has after reset."""
    *words, flush = SCENARIOS["traffic"](bench.config, bench.random).words
    return Scenario(bench.config, [*(word._replace(t=word.t + start_us) for word in words[:180]), flush])


@test
@cocotb.parametrize(name=[cocotb.Param(name, name) for name in ("borders", "timestamp_wrap", "disorder")])
async def scenario(dut: Any, name: str) -> None:
    bench = await powered_up(dut, name)
    scenario = SCENARIOS[name](bench.config, bench.random)
    if name == "timestamp_wrap" and bench.port.format == "evt3":  # whose counter would wrap 256 times in that
        scenario = replace(traffic(bench, 2**24 - 5000), origin_us=2**24 - 5000)
    scenario = replace(scenario, config=replace(scenario.config, tau_m_ms=3))  # so that the tables must be written
    vectors = bench.vectors(scenario)
    await bench.configure(scenario.config, vectors.registers["origin_us"])
    await bench.send(vectors.inputs)
    await bench.expect(vectors)
    assert not await bench.status("refused")
    await bench.configure(bench.config)  # the tables outlast a reset


@test
async def runs_from_reset_on_a_clock_that_starts_anywhere(dut: Any) -> None:
    """The stream is offered during the clear, and registers are read all the while."""
    bench = await powered_up(dut, "anywhere")
    start_us = 3 * 2**32 + 2**31 + bench.random.getrandbits(30)
    scenario = traffic(bench, start_us)
    quiet = [Word(start_us - frames * bench.config.frame_us, kind=Kind.TIME) for frames in (9, 5, 2)]
    vectors = bench.vectors(replace(scenario, words=quiet + scenario.words), finds_origin=True)
    sending = cocotb.start_soon(bench.send(vectors.inputs))
    assert not await bench.status("ready") and not await bench.status("started") and not dut.s_axis_tready.value
    while not sending.done():
        assert await bench.read("identity") == (SOFTCORE_IDENTITY if bench.sends_boxes else IDENTITY)
    await bench.expect(vectors)
    assert await bench.status("ready") and await bench.status("started")


@test
async def takes_a_word_on_every_clock(dut: Any) -> None:
    bench = await powered_up(dut, "rate", ragged=False)
    config, random = bench.config, bench.random
    start_us = 2 * config.frame_us
    quiet = [Word(start_us - before_us, kind=Kind.TIME) for before_us in (8192, 4096)]
    times = sorted(start_us + random.randrange(config.tick_us) for _ in range(600))
    words = [*quiet, *(Word(t, random.randrange(config.width), random.randrange(config.height)) for t in times)]
    later = [word._replace(t=start_us + 4 * config.tick_us) for word in words[-50:]]
    vectors = bench.vectors(Scenario(config, [*words, *later, Word(0, kind=Kind.FLUSH)]), finds_origin=True)
    opening, closing = (len(encode(words[:count], bench.port)) for count in (4, len(words)))
    await bench.send(vectors.inputs[:opening])
    await bench.wait_for("started")
    await ClockCycles(dut.aclk, config.width * config.height // 4)  # for the layers behind the first to clear
    burst, start = vectors.inputs[opening:closing], get_sim_time("step")
    await bench.send(burst)
    assert (get_sim_time("step") - start) / CLOCK_STEPS <= len(burst) + 1  # the driver takes a clock to begin
    await bench.send(vectors.inputs[closing:])
    await bench.expect(vectors)


@test
async def a_stop_finishes_the_packet_and_forgets_all_else(dut: Any) -> None:
    bench = await powered_up(dut, "stop", ragged=False)
    before = bench.vectors(traffic(bench))
    assert len(before.packets[0]) > 2, "the first packet must not fit in the output slice"
    await bench.configure(bench.config, origin_us=0)
    bench.sink.pause = True
    await bench.offer(before.inputs)
    await RisingEdge(dut.m_axis_tvalid)
    await bench.write("run", 0)
    await ClockCycles(dut.aclk, QUIET_CLOCKS)
    assert not await bench.status("stopped")
    bench.sink.pause = False
    await bench.wait_for("stopped")
    bench.compare((await bench.sink.recv()).tdata, before.packets[0])
    bench.source.assert_reset()

    scenario = replace(traffic(bench, 987_654_321), config=replace(bench.config, frame_ms=3.777, threshold=1))
    after = bench.vectors(scenario, finds_origin=True)
    await bench.configure(scenario.config)
    await bench.send(after.inputs)
    await bench.expect(after)


@test
async def reset_in_mid_packet(dut: Any) -> None:
    bench = await powered_up(dut, "reset")
    vectors = bench.vectors(traffic(bench), finds_origin=True)
    await bench.offer(vectors.inputs)
    await RisingEdge(dut.m_axis_tvalid)
    await bench.pulse_reset()
    await bench.send(vectors.inputs)
    await bench.expect(vectors)


@test
async def the_flush_register_keeps_its_place_in_the_stream(dut: Any) -> None:
    """Before any event it gives an empty frame. After a gap it finds words still waiting while the ticks catch up."""
    bench = await powered_up(dut, "flush")
    *words, flush = traffic(bench, 123_456).words
    after_gap = [Word(words[-1].t + 14 * bench.config.tick_us, x, 0) for x in range(4)]
    vectors = bench.vectors(Scenario(bench.config, [flush, *words, *after_gap, flush]), finds_origin=True)
    await bench.send([None, *vectors.inputs[1:-1], None])  # by the register, in either format
    await bench.expect(vectors)


@test
async def time_faults_are_survived_and_counted(dut: Any) -> None:
    """A corrupt word, a restart, and a silence as long as the format can tell without time words."""
    bench = await powered_up(dut, "faults")
    port, silence_us = bench.port, min(HOUR_US, 2 ** (bench.port.words.stamp.bits - 1) * 7 // 4)
    starts = (2_000_000, 2_020_000, 0, 20_000, silence_us)
    inputs = encode([word for t in starts for word in traffic(bench, t).words[:-1:3]], port, period_us=2**62)
    place = [place for place, data in enumerate(inputs) if time_bits(port, data)][3]
    inputs[place] ^= 1 << time_bits(port, inputs[place])[-1]  # type: ignore[operator]
    vectors = answer(bench.config, port, [*inputs, None], sends_boxes=bench.sends_boxes)
    assert all(vectors.registers[name] for name in TIME_REGISTERS)
    await bench.send(vectors.inputs)
    await bench.expect(vectors)


@test
async def the_interrupt_tells_of_a_finished_frame(dut: Any) -> None:
    bench = await powered_up(dut, "irq")

    async def check(pending: int, irq: int) -> None:
        assert (await bench.read("irq_pending"), dut.irq.value) == (pending, irq)

    await bench.wait_for("ready")
    for enabled in (0, 1):
        await check(0, 0)
        await bench.send([None])
        await bench.sink.recv()
        await check(1, enabled)
        await bench.write("irq_enable", 1)
        await bench.write("irq_pending", 0)
        await check(1, 1)
        await bench.write("irq_pending", 1)
    await check(0, 0)
    assert not await bench.status("refused")


@cocotb.skipif(not hasattr(getattr(cocotb, "top", None), "s_axis_tkeep"), reason="only EVT 2.1 has these")
@test
async def evt21_comes_in_either_order_and_tkeep_counts_once_it_is_driven(dut: Any) -> None:
    bench = await powered_up(dut, "sidebands")
    bench.port = replace(bench.port, swap_halves=not bench.port.swap_halves)
    await bench.write("swap_halves", bench.port.swap_halves)
    await bench.configure(bench.config)  # a stop leaves the order alone
    vectors = bench.vectors(traffic(bench), finds_origin=True)
    await bench.send(vectors.inputs[:50], tkeep=0)
    await bench.send(vectors.inputs[50:100])
    for tkeep in (0, 0x0F, 0xFE):
        await bench.send(vectors.inputs[100:110], tkeep)
    await bench.send(vectors.inputs[100:])
    await bench.expect(replace(vectors, registers=vectors.registers | {"short_beats": 30}))


@test
async def registers_take_whole_writes_and_only_while_stopped(dut: Any) -> None:
    bench = await powered_up(dut, "registers")
    registers = core_registers(bench.sends_boxes) | bench.port.registers
    expected = {name: register.value(bench.config) for name, register in registers.items()}
    del expected["status"]

    async def check(refused: bool) -> None:
        assert dict(zip(expected, await gather(*map(bench.read, expected)), strict=True)) == expected
        assert await bench.status("refused") == refused

    await check(refused=False)
    await bench.write("threshold", 1)
    await check(refused=True)
    for misuse in (lambda: bench.lite.write_byte(ADDRESSES["threshold"], 1), lambda: bench.write("flush", 1)):
        await bench.write("run", 0)
        await bench.wait_for("stopped")
        expected["run"] = 0
        await check(refused=False)
        await misuse()
        await check(refused=True)

    values = {register.name: bench.random.getrandbits(32) for register in SETTINGS}
    writes = gather(*(bench.write(name, value) for name, value in values.items()))
    _, identities = await gather(writes, gather(*(bench.read("identity") for _ in values)))
    assert set(identities) == {expected["identity"]}
    expected |= {name: value % 2 ** REGISTERS[name].bits(bench.config) for name, value in values.items()}
    await check(refused=True)
