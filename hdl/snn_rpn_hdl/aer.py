"""The port for a DAVIS sensor's word-serial address-event bus."""

import math
from enum import IntEnum
from fractions import Fraction

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.pacing import pace
from snn_rpn_hdl.ring import Ring
from snn_rpn_hdl.stages import delay, delay_flag
from snn_rpn_hdl.tokens import INPUT_WORD
from snn_rpn_model.spec.sensor_port import SensorPort
from snn_rpn_model.spec.words import INPUT_FIELDS, Kind

LAP_BITS = 6  # of the time in µs that each entry of the buffer holds; the rest is a count of laps
SAMPLE_CLOCKS = 1  # from a request to the earliest sample of its word that the receiver can take
RELEASE_CLOCKS = 2  # from the end of a request to the earliest end of its acknowledge


def _bus_word(port: SensorPort) -> data.StructLayout:
    return data.StructLayout({"address": max(port.column_bits, port.row_bits), "is_column": 1})


class AerReceiver(wiring.Component):
    """Answers every request, so that the sensor never waits. Each of a word's two edges takes 2 to 3 clocks, or the
    port's delay if that is longer.

    `o.payload` stays until the next word.
    """

    def __init__(self, port: SensorPort, clock_hz: float) -> None:
        self._port, self._clock_hz = port, clock_hz
        super().__init__(
            {
                "request": In(1, init=1),  # from the sensor, active low and asynchronous
                "acknowledge": Out(1, init=1),  # to the sensor, active low
                "data": In(port.wires),  # the sensor's address wires
                "o": Out(stream.Signature(_bus_word(port), always_ready=True)),  # each row and column
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, port, word, released = Module(), self._port, self.o.payload, Signal()
        m.submodules.synchroniser = FFSynchronizer(self.request, released, init=1)
        wires = delay(m, self.data)
        is_column = wires[-1]
        settled = self._has_lasted(m, ~released, SAMPLE_CLOCKS, is_column, port.column_delay_ns, port.row_delay_ns)
        held = self._has_lasted(m, released, RELEASE_CLOCKS, word.is_column, port.column_hold_ns, port.row_hold_ns)

        m.d.sync += self.o.valid.eq(0)
        with m.If(released & held):
            m.d.sync += self.acknowledge.eq(1)
        with m.If(~released & settled & self.acknowledge):
            m.d.sync += [
                self.acknowledge.eq(0),
                self.o.valid.eq(1),
                word.is_column.eq(is_column),
                word.address.eq(Mux(is_column, wires[1 : 1 + port.column_bits], wires[: port.row_bits])),
            ]
        return m

    def _has_lasted(
        self, m: Module, level: Value, head_start: int, is_column: Value, column_ns: int, row_ns: int
    ) -> Value:
        """Whether a level that is now high has been so for its word's time, of which some clocks have passed unseen."""
        column, row = (max(math.ceil(ns * self._clock_hz / 1e9) - head_start, 0) for ns in (column_ns, row_ns))
        history = Signal(max(column, row))
        lasted = Cat(1, history)
        m.d.sync += history.eq(Mux(level, lasted, 0))
        return Mux(is_column, lasted[column], lasted[row])


class _Entry(IntEnum):
    COLUMN = 0
    ROW = 1
    LAP = 2


class AerStamper(wiring.Component):
    """Stamps events as they come and queues them, or counts them as `dropped`. Time runs from 0 while it `listen`s.

    Every lap of 64 µs gives a TIME word, so that a quiet sensor's frames close. Events have the picture's x and y.
    """

    def __init__(self, port: SensorPort, clock_hz: float, depth: int) -> None:
        self._port, self._clock_hz, self._depth = port, clock_hz, depth
        super().__init__(
            {
                "i": In(stream.Signature(_bus_word(port), always_ready=True)),  # each row and column
                "o": Out(stream.Signature(INPUT_WORD)),  # events and TIME words, for the core
                "listen": In(1),  # lets time run and events in
                "dropped": Out(32),  # counts the events that found no room
                "row": Out(port.row_bits),  # the last that came in, as the bus had it
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        entry = data.StructLayout({"address": len(self.i.payload.address), "t": LAP_BITS, "kind": _Entry})
        ring = Ring(m, entry, self._depth)
        self._fill(m, ring)

        head = ring.head
        row, laps = Signal.like(head.address, reset_less=True), Signal(INPUT_FIELDS["t"] - LAP_BITS)
        is_row, is_lap = head.kind == _Entry.ROW, head.kind == _Entry.LAP
        transposed = self._port.wiring.transposed
        m.d.comb += [
            self.o.valid.eq(ring.valid & ~is_row),
            self.o.payload.t.eq(Cat(head.t, laps)),
            self.o.payload.x.eq(row if transposed else head.address),
            self.o.payload.y.eq(self._downwards(head.address) if transposed else row),
            self.o.payload.kind.eq(Mux(is_lap, Kind.TIME, Kind.EVENT)),
            ring.take.eq(ring.valid & (is_row | self.o.ready)),
        ]
        with m.If(ring.valid & is_row):
            m.d.sync += row.eq(head.address if transposed else self._downwards(head.address))
        with m.If(delay_flag(m, ring.take & is_lap)):
            m.d.sync += laps.eq(laps + 1)
        return m

    def _downwards(self, y: Value) -> Value:
        """Counts from the top, as height - 1 - y. What lies outside the sensor stays outside."""
        return ~(y + (2 ** len(y) - self._port.height))[: len(y)] if self._port.wiring.from_bottom else y

    def _fill(self, m: Module, ring: Ring) -> None:
        """A lap or a row that finds no room is owed, and goes in before the next column."""
        word, tail = self.i.payload, ring.tail
        now_us = Signal(LAP_BITS)
        advances = delay_flag(m, self.listen & pace(m, Fraction(self._clock_hz) / 10**6))
        with m.If(advances):
            m.d.sync += now_us.eq(now_us + 1)
        laps_ahead = Signal(INPUT_FIELDS["t"] - LAP_BITS)  # of the buffer over the clock: 0, or negative
        lap_owed = laps_ahead[-1]
        lap_ends = delay_flag(m, ~advances & now_us.all()) & advances
        lap_goes_in = lap_owed & ring.room
        with m.If(lap_ends != lap_goes_in):
            m.d.sync += laps_ahead.eq(laps_ahead + Mux(lap_ends, -1, 1))

        # The row outlives a reset, as the sensor may be in the middle of it.
        row, row_owed, column_waits = Signal.like(word.address, reset_less=True), Signal(init=1), Signal()
        with m.If(lap_owed):
            # Stamped as the last microsecond of the lap that it ends.
            m.d.comb += [tail.kind.eq(_Entry.LAP), tail.t.eq(-1), ring.put.eq(ring.room)]
        with m.Elif(row_owed):
            m.d.comb += [tail.kind.eq(_Entry.ROW), ring.put.eq(ring.room & self.listen)]
            m.d.sync += row_owed.eq(~ring.put)
        with m.Else():
            m.d.comb += [tail.kind.eq(_Entry.COLUMN), tail.t.eq(now_us), ring.put.eq(ring.room & column_waits)]
        m.d.comb += [tail.address.eq(Mux(row_owed, row, word.address)), self.row.eq(row)]

        # A column can wait for a lap to go in, but must be gone in 4 clocks, before the next word can come.
        patience = Signal(4)
        stays = column_waits & ~(ring.room & ~lap_owed & ~row_owed)
        m.d.sync += [patience.eq(Mux(stays, Cat(1, patience), 0)), column_waits.eq(stays & ~patience[-2])]
        with m.If(patience[-1]):
            m.d.sync += self.dropped.eq(self.dropped + 1)
        with m.If(self.i.valid & word.is_column):
            m.d.sync += column_waits.eq(self.listen)
        with m.If(self.i.valid & ~word.is_column):
            m.d.sync += [row.eq(word.address), row_owed.eq(1)]
