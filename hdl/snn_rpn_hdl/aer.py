"""The port for a DAVIS sensor's word-serial address-event bus."""

import math
from enum import IntEnum
from fractions import Fraction

from amaranth import Cat, Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.pacing import pace
from snn_rpn_hdl.ring import Ring
from snn_rpn_hdl.stages import delay, delay_flag
from snn_rpn_hdl.tokens import INPUT_WORD
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.words import INPUT_FIELDS, Kind

ROW_SETTLING_NS = 50
LAP_BITS = 6  # of the time in µs that each entry of the buffer holds; the rest is a count of laps


def _address_bits(config: Config) -> tuple[int, int]:
    return (config.width - 1).bit_length(), (config.height - 1).bit_length()


def aer_data_bits(config: Config) -> int:
    """The top wire is high for a column, which lies above the polarity, and low for a row, which starts at wire 0."""
    x_bits, y_bits = _address_bits(config)
    return max(x_bits + 1, y_bits) + 1


def _bus_word(config: Config) -> data.StructLayout:
    return data.StructLayout({"address": max(_address_bits(config)), "is_column": 1})


class AerReceiver(wiring.Component):
    """Answers every request, so that the sensor never waits. Each of a word's two edges takes 2 to 3 clocks.

    `o.payload` stays until the next word.
    """

    def __init__(self, config: Config, clock_hz: float) -> None:
        self._config, self._clock_hz = config, clock_hz
        super().__init__(
            {
                "request": In(1, init=1),  # from the sensor, active low and asynchronous
                "acknowledge": Out(1, init=1),  # to the sensor, active low
                "data": In(aer_data_bits(config)),  # the sensor's address wires
                "o": Out(stream.Signature(_bus_word(config), always_ready=True)),  # each row and column
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, released = Module(), Signal()
        m.submodules.synchroniser = FFSynchronizer(self.request, released, init=1)
        # By the time that the request has crossed, this sample was taken a whole clock or more after it.
        wires = delay(m, self.data)
        is_column = wires[-1]
        waited = Signal(max(math.ceil(ROW_SETTLING_NS * self._clock_hz / 1e9) - 1, 0))
        m.d.sync += [waited.eq(Mux(released, 0, Cat(1, waited))), self.o.valid.eq(0)]

        x_bits, y_bits = _address_bits(self._config)
        with m.If(released):
            m.d.sync += self.acknowledge.eq(1)
        with m.Elif(self.acknowledge & (is_column | waited.all())):
            m.d.sync += [
                self.acknowledge.eq(0),
                self.o.valid.eq(1),
                self.o.payload.is_column.eq(is_column),
                self.o.payload.address.eq(Mux(is_column, wires[1 : 1 + x_bits], wires[:y_bits])),
            ]
        return m


class _Entry(IntEnum):
    COLUMN = 0
    ROW = 1
    LAP = 2


class AerStamper(wiring.Component):
    """Stamps events as they come and queues them, or counts them as `dropped`. Time runs from 0 while it `listen`s.

    Every lap of 64 µs gives a TIME word, so that a quiet sensor's frames close.
    """

    def __init__(self, config: Config, clock_hz: float, depth: int) -> None:
        self._config, self._clock_hz, self._depth = config, clock_hz, depth
        super().__init__(
            {
                "i": In(stream.Signature(_bus_word(config), always_ready=True)),  # each row and column
                "o": Out(stream.Signature(INPUT_WORD)),  # events and TIME words, for the core
                "listen": In(1),  # lets time run and events in
                "dropped": Out(32),  # counts the events that found no room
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
        m.d.comb += [
            self.o.valid.eq(ring.valid & ~is_row),
            self.o.payload.t.eq(Cat(head.t, laps)),
            self.o.payload.x.eq(head.address),
            self.o.payload.y.eq(row),
            self.o.payload.kind.eq(Mux(is_lap, Kind.TIME, Kind.EVENT)),
            ring.take.eq(ring.valid & (is_row | self.o.ready)),
        ]
        with m.If(ring.valid & is_row):
            m.d.sync += row.eq(head.address)
        with m.If(delay_flag(m, ring.take & is_lap)):
            m.d.sync += laps.eq(laps + 1)
        return m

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
        m.d.comb += tail.address.eq(Mux(row_owed, row, word.address))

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
