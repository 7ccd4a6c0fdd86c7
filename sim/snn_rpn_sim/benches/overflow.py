"""The intake with a FIFO, fed by a source that never waits."""

from functools import partial
from typing import Any

import cocotb

from snn_rpn_hdl.axi.intake import Intake
from snn_rpn_model.spec.axi import InputPort
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.benches.intake import IntakeBench
from snn_rpn_sim.blocks import SMALL
from snn_rpn_sim.scenarios import Word
from snn_rpn_sim.testbench import QUIET_CLOCKS
from snn_rpn_sim.time_faults import erratic_clock
from snn_rpn_sim.vectors import Inputs, encode

DEPTH = 128
CASES = {name: (SMALL, partial(Intake, port=InputPort(name, fifo_depth=DEPTH))) for name in ("events", "evt3")}


async def pour(bench: IntakeBench, inputs: Inputs, taken_share: float) -> None:
    """A word on every clock, while the output is taken on only a share of them."""
    dut = bench.dut
    for data in inputs:
        dut.i__valid.value, dut.i__payload.value, dut.flush.value = data is not None, data or 0, data is None
        dut.o__ready.value = takes = bench.random.random() < taken_share
        await bench.settle()
        assert dut.i__ready.value
        if takes and dut.o__valid.value:
            bench.receive(int(dut.o__payload.value))
        await bench.edge()
    dut.i__valid.value = dut.flush.value = 0


async def drain(bench: IntakeBench) -> None:
    """The output may be quiet for as long as the FIFO takes to empty into the guard's room."""
    for _ in range(2 * DEPTH // QUIET_CLOCKS):
        await bench.transfer_words([], ragged=False)


@cocotb.test
async def with_room_it_changes_nothing(dut: Any) -> None:
    bench = IntakeBench(dut, "room")
    await bench.start()
    inputs = erratic_clock(bench.config, bench.port, bench.random, episodes=30)
    for start in range(0, len(inputs), DEPTH // 2):
        await bench.play(inputs[start : start + DEPTH // 2])
    await bench.play([None])
    await drain(bench)
    bench.check()
    assert dut.overflowed.value == 0


@cocotb.test
async def when_full_it_drops_events_but_never_time(dut: Any) -> None:
    """The output stands still while the counter wraps. Every event that is kept still has its own time."""
    bench = IntakeBench(dut, "full")
    await bench.start()
    stamp = bench.port.words.stamp
    still_us = 3 * 2**stamp.bits // 2
    times = [*range(0, 300_000, 1000), *range(300_000, still_us, still_us // 200), *range(still_us, still_us + 300)]
    neighbours = range(min(bench.port.words.pixels, 3))
    words = [Word(t, x, y) for y, t in enumerate(times) for x in neighbours]
    inputs = encode(words, bench.port, period_us=2**62)
    await pour(bench, inputs[: len(inputs) // 4], taken_share=0.1)
    await pour(bench, inputs[len(inputs) // 4 : -200], taken_share=0)
    await pour(bench, inputs[-200:], taken_share=1)
    last_us = still_us + 2**20
    late_words = [Word(still_us + 300, x, len(times)) for x in range(0, 2000, 8)]
    await pour(bench, encode([*late_words, Word(last_us, kind=Kind.TIME)], bench.port, 2**62), taken_share=0)
    await pour(bench, [None], taken_share=0)
    await drain(bench)

    events = [(word.t, x, word.y) for word in bench.given if word.kind == Kind.EVENT for x in word.columns]
    sent = iter((word.t % 2**32, word.x, word.y) for word in words + late_words)
    assert all(event in sent for event in events), "an event was changed, repeated or overtaken"
    bench.compare_outputs({"overflowed": len(words + late_words) - len(events)}, "overflowed")
    assert DEPTH // 2 < len(events) < len(words)
    assert any(t == (still_us + 299) % 2**32 or t == (still_us + 300) % 2**32 for t, _, _ in events)
    *_, time, flush = bench.given
    assert (time.t, flush.kind) == ((last_us >> stamp.low_bits << stamp.low_bits) % 2**32, Kind.FLUSH)
    assert dut.time_rejected.value == dut.time_restarts.value == 0
