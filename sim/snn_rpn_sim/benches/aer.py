"""The sensor's port: the handshake at its fastest, and a buffer small enough to overflow."""

import math
from dataclasses import replace
from typing import Any

import cocotb
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.aer import LAP_BITS, AerReceiver, AerStamper
from snn_rpn_hdl.tokens import INPUT_WORD
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.sensor_port import SensorPort
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.testbench import Testbench

CLOCKS_PER_US = 25.5
# For the sensor that is no DAVIS: 4, 6, 8 and 5 clocks.
SLOW: dict[str, Any] = {"row_delay_ns": 150, "row_hold_ns": 230, "column_delay_ns": 300, "column_hold_ns": 190}
# The picture's x and y for a column and a row of the bus, as the cameras' maker gives them.
PIXELS = {
    (240, 180): lambda column, row: (column, 179 - row),
    (346, 260): lambda column, row: (row, column),
    (640, 480): lambda column, row: (row, 479 - column),
    (64, 256): lambda column, row: (column, row),
}


def _port(config: Config) -> SensorPort:
    port = SensorPort(config.width, config.height)
    return port if port.camera else replace(port, **SLOW)


class Port(wiring.Component):
    def __init__(self, config: Config) -> None:
        self._port = _port(config)
        pins = {"request": In(1, init=1), "acknowledge": Out(1), "data": In(self._port.wires)}
        super().__init__({**pins, "o": Out(stream.Signature(INPUT_WORD)), "dropped": Out(32)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.receiver = receiver = AerReceiver(self._port, CLOCKS_PER_US * 1e6)
        m.submodules.stamper = stamper = AerStamper(self._port, CLOCKS_PER_US * 1e6, depth=16)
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


CASES = {f"{width}x{height}": (Config(width=width, height=height), Port) for width, height in PIXELS}


@cocotb.test()
@cocotb.parametrize(stalls=[False, True])
async def every_event_is_stamped_or_counted(dut: Any, stalls: bool) -> None:
    bench = Testbench(dut)
    port, random, words = _port(bench.config), bench.random, []

    async def clock() -> None:
        dut.o__ready.value = ready = not (stalls and 1000 < bench.clocks < 6000)  # for three laps
        await bench.settle()
        if ready and dut.o__valid.value:
            words.append(INPUT_WORD.from_bits(int(dut.o__payload.value)))
        await bench.edge()

    async def handshake(wires: int, delay_ns: int, hold_ns: int) -> None:
        """An edge comes just before a clock, and the wires are right only from the end of the delay."""
        delay_clocks, hold_clocks = (math.ceil(ns * CLOCKS_PER_US / 1000) for ns in (delay_ns, hold_ns))
        select, start = 1 << port.wires - 1, bench.clocks
        dut.request.value = 0
        while dut.acknowledge.value:
            noise = random.getrandbits(port.wires - 1) | wires & select
            dut.data.value = wires if bench.clocks - start >= delay_clocks else noise
            await clock()
        assert bench.clocks - start == max(delay_clocks + 2, 3)
        dut.request.value, dut.data.value, start = 1, random.getrandbits(port.wires), bench.clocks
        while not dut.acknowledge.value:
            await clock()
        assert bench.clocks - start == max(hold_clocks + 1, 3)

    await bench.reset()
    sent_us: dict[tuple[int, int], float] = {}
    for row in random.sample(range(port.rows), 180):
        await handshake(row, port.row_delay_ns, port.row_hold_ns)
        for column in random.sample(range(port.columns), random.choice([0, 1, 1, 4, 12])):
            wires = 1 << port.wires - 1 | column << 1 | random.getrandbits(1)
            await handshake(wires, port.column_delay_ns, port.column_hold_ns)
            sent_us[PIXELS[port.width, port.height](column, row)] = bench.clocks / CLOCKS_PER_US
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
