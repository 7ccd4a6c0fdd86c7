"""The decoders and the time guard, against their plain models."""

from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import cocotb

from snn_rpn_hdl.axi.intake import Intake
from snn_rpn_hdl.tokens import input_word
from snn_rpn_model.plain import intake as plain
from snn_rpn_model.spec.axi import EVT3_LAST_BASE, INPUT_FORMATS, Evt3Type, InputPort
from snn_rpn_model.spec.time_guard import PATIENCE_CLOCKS, ROOM_WORDS
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim import scenarios
from snn_rpn_sim.blocks import SMALL
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.time_faults import erratic_clock
from snn_rpn_sim.vectors import Inputs, encode

CASES = {name: (SMALL, partial(Intake, port=InputPort(name))) for name in INPUT_FORMATS}


class IntakeBench(Testbench):
    def __init__(self, dut: Any, test: str) -> None:
        super().__init__(dut, test)
        ports = (InputPort(name) for name in INPUT_FORMATS)
        widths = {(port.words.bits, input_word(port.lanes).size): port for port in ports}
        self.port = widths[len(dut.i__payload.value), len(dut.o__payload.value)]

    async def start(self, frame_ms: float = 33.333) -> None:
        self.config = replace(self.config, frame_ms=frame_ms)
        self.port = replace(self.port, swap_halves=self.port.format == "evt21" and not self.port.swap_halves)
        self.model = plain.Intake(self.port, self.config.frame_us)
        self.given: list[plain.Word] = []
        self._expected: list[plain.Word] = []
        await self.reset(self.config)
        self.dut.open.value, self.dut.swap_halves.value = 1, self.port.swap_halves
        await self.clock(2)

    async def play(self, inputs: Inputs, ragged: bool = True) -> None:
        for flushes, group in groupby(inputs, lambda data: data is None):
            words = list(group)
            self._expected += [word for data in words for word in self.model.feed(data)]
            for _ in range(len(words) * flushes):
                self.dut.flush.value, self.dut.o__ready.value = 1, 0
                await self.clock()
                self.dut.flush.value = 0
                await self.transfer_words([], ragged)
            if not flushes:
                await self.transfer_words(words, ragged)

    async def lose_patience(self) -> None:
        self._expected += self.model.guard.lose_patience()
        self.dut.o__ready.value = 0
        await self.clock(PATIENCE_CLOCKS)
        await self.transfer_words([], ragged=False)

    def check(self) -> None:
        self.compare([_meaning(word) for word in self.given], [_meaning(word) for word in self._expected])
        self.compare_outputs(self.model.counts, *self.model.counts)

    async def transfer_words(self, words: list, ragged: bool) -> None:
        for bits in (await self.transfer({"i": words}, ragged=ragged))["o"]:
            self.receive(bits)

    def receive(self, bits: int) -> None:
        word = input_word(self.port.lanes).from_bits(bits)
        self.given.append(plain.Word(word.t, word.x, word.y, word.kind, word.mask if self.port.lanes > 1 else 1))


def _meaning(word: plain.Word) -> tuple:
    """Without the fields that the core does not read."""
    if word.kind == Kind.FLUSH:
        return ("flush",)
    return (word.t % 2**32, *([word.x, word.y, word.mask] if word.kind == Kind.EVENT else []))


def _run(bench: IntakeBench, *times_us: int, events: int = 2) -> Inputs:
    words = [scenarios.Word(t, n % 2000, n % 2) for t in times_us for n in range(events)]
    return encode(words, bench.port, period_us=2**62)


@cocotb.test
async def an_erratic_clock(dut: Any) -> None:
    bench = IntakeBench(dut, "erratic")
    for frame_ms in (33.333, 1, 70):
        await bench.start(frame_ms)
        await bench.play([*erratic_clock(bench.config, bench.port, bench.random, episodes=50), None])
        bench.check()


@cocotb.test
async def the_first_witness_needs_the_next_two(dut: Any) -> None:
    bench = IntakeBench(dut, "first")
    for first, second, third in ((9, 1, 1), (5, 1, 5), (1, 5, 5), (1, 9, 1), (9, 5, 1)):
        await bench.start()
        times_us = (first * 10**6, second * 10**6 + 5000, third * 10**6 + 10_000, third * 10**6 + 15_000)
        await bench.play([*_run(bench, *times_us, events=1), None])
        bench.check()


@cocotb.test
async def a_late_packet_from_before_a_wrap_is_no_jump_ahead(dut: Any) -> None:
    bench = IntakeBench(dut, "late")
    await bench.start()
    wrap_us = 2**bench.port.words.stamp.bits
    await bench.play([*_run(bench, *(wrap_us + t for t in (0, 5000, -90_000, -85_000, 10_000)), events=1), None])
    bench.check()


@cocotb.test
async def words_of_any_kind(dut: Any) -> None:
    """They begin before the first time, row and base. A long row of vectors must not wrap back into the sensor."""
    bench = IntakeBench(dut, "any")
    for _ in range(3):
        await bench.start()
        await bench.play([*(bench.random.getrandbits(bench.port.words.bits) for _ in range(150)), None])
        bench.check()
    if bench.port.format == "evt3":
        vector = Evt3Type.VECT_12 << 12
        await bench.play([*[vector] * (EVT3_LAST_BASE // 12 + 9), vector | 1, None], ragged=False)
        bench.check()


@cocotb.test
async def the_room_overflows_at_a_word_a_clock(dut: Any) -> None:
    """The first witness can then no longer be rejected, as its events have left."""
    bench = IntakeBench(dut, "room")
    await bench.start()
    inputs = _run(bench, 9_000_000, 1_000_000, 1_005_000, events=1)
    if bench.port.words.stamp.low_bits:
        first, ahead = (_run(bench, t_us, events=ROOM_WORDS + 3) for t_us in (8_000_000, 5_000_000))
        inputs = first + _run(bench, 1_000_000, 1_005_000, 1_010_000, 1_020_000) + ahead + inputs
    await bench.play([*inputs, None], ragged=False)
    bench.check()
    assert bench.clocks < len(inputs) + 2 * ROOM_WORDS + 400


@cocotb.test
async def a_long_wait_closes_the_open_frame(dut: Any) -> None:
    """The first witness is then believed, and a jump ahead goes as far as it safely can."""
    bench = IntakeBench(dut, "patience")
    await bench.start()
    for t_us in (1_000_000, bench.random.choice([1_033_400, 2_000_000])):
        await bench.play(_run(bench, t_us, events=1))
        await bench.lose_patience()
        bench.check()
    await bench.play([*_run(bench, 2_005_000), None])
    bench.check()
