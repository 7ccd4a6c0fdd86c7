"""The sensor's port: the handshake at its fastest, and a buffer small enough to overflow."""

from typing import Any

import cocotb
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.aer import LAP_BITS, AerReceiver, AerStamper, aer_data_bits
from snn_rpn_hdl.tokens import INPUT_WORD
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.testbench import Testbench

CLOCKS_PER_US = 25.5


class Port(wiring.Component):
    def __init__(self, config: Config) -> None:
        self._config = config
        pins = {"request": In(1, init=1), "acknowledge": Out(1), "data": In(aer_data_bits(config))}
        super().__init__({**pins, "o": Out(stream.Signature(INPUT_WORD)), "dropped": Out(32)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.receiver = receiver = AerReceiver(self._config, CLOCKS_PER_US * 1e6)
        m.submodules.stamper = stamper = AerStamper(self._config, CLOCKS_PER_US * 1e6, depth=16)
        wiring.connect(m, receiver.o, stamper.i)
        wiring.connect(m, stamper.o, wiring.flipped(self.o))
        m.d.comb += [
            receiver.request.eq(self.request),
            receiver.data.eq(self.data),
            self.acknowledge.eq(receiver.acknowledge),
            stamper.listen.eq(1),
            self.dropped.eq(stamper.dropped),
        ]
        return m


CASES = {"346x260": (Config(width=346, height=260), Port), "taller-than-wide": (Config(width=64, height=256), Port)}


@cocotb.test()
@cocotb.parametrize(stalls=[False, True])
async def every_event_is_stamped_or_counted(dut: Any, stalls: bool) -> None:
    bench = Testbench(dut)
    config, random, words = bench.config, bench.random, []

    async def clock() -> None:
        dut.o__ready.value = ready = not (stalls and 1000 < bench.clocks < 6000)  # for three laps
        await bench.settle()
        if ready and dut.o__valid.value:
            words.append(INPUT_WORD.from_bits(int(dut.o__payload.value)))
        await bench.edge()

    async def handshake(wires: int) -> None:
        for request in (0, 1):
            dut.request.value, dut.data.value = request, random.getrandbits(len(dut.data)) if request else wires
            while int(dut.acknowledge.value) != request:
                await clock()

    await bench.reset()
    sent_us: dict[tuple[int, int], float] = {}
    for y in random.sample(range(config.height), 250):
        await handshake(y)
        for x in random.sample(range(config.width), random.choice([0, 1, 1, 4, 12])):
            await handshake(1 << len(dut.data) - 1 | x << 1 | random.getrandbits(1))
            sent_us[x, y] = bench.clocks / CLOCKS_PER_US
    for _ in range(2000):
        await clock()

    events = [(word.x, word.y, word.t) for word in words if word.kind == Kind.EVENT]
    assert len(events) + int(dut.dropped.value) == len(sent_us)
    assert (len(events) < len(sent_us)) == stalls
    kept = {(x, y) for x, y, _ in events}
    bench.compare([(x, y) for x, y, _ in events], [pixel for pixel in sent_us if pixel in kept])
    assert all(abs(t_us - sent_us[x, y]) < 1 for x, y, t_us in events)
    lap_ends_us = range(2**LAP_BITS - 1, int(bench.clocks / CLOCKS_PER_US) - 1, 2**LAP_BITS)
    bench.compare([word.t for word in words if word.kind == Kind.TIME], lap_ends_us)
