"""A FIFO for a source that cannot wait."""

from amaranth import Module, Signal
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.axi.counting import count_events
from snn_rpn_hdl.axi.register_slice import RegisterSlice
from snn_rpn_hdl.fifo import Fifo
from snn_rpn_hdl.stages import delay_flag
from snn_rpn_hdl.time_guard import is_witness, stamped_word
from snn_rpn_model.spec.axi import FIFO_RESERVE, InputFormat
from snn_rpn_model.spec.words import Kind

IN_FLIGHT = 3  # words that may be written before the FIFO's level shows them


class DroppingFifo(wiring.Component):
    """Takes a word on every clock. When it is full it drops events, and keeps the latest time for when there is room.

    A reserve takes flushes, and a time in each half of the longest step that the guard can follow across a wrap.
    Words come decoded, so a drop leaves the others' rows and times as they were.
    """

    def __init__(self, words: InputFormat, depth: int) -> None:
        self._stamp, self._depth = words.stamp, depth
        layout = stamped_word(words.stamp.bits, words.pixels)
        super().__init__(
            {
                "i": In(stream.Signature(layout)),  # always ready
                "o": Out(stream.Signature(layout)),  # the words that found room
                "overflowed": Out(32),  # counts the events that did not
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, stamp, depth = Module(), self._stamp, self._depth
        m.submodules.fifo = fifo = Fifo(self.i.payload.shape(), depth)
        m.submodules.output_slice = output = RegisterSlice(self.o.payload.shape())
        wiring.connect(m, fifo.o, output.i)
        wiring.connect(m, output.o, wiring.flipped(self.o))
        has_room = ~delay_flag(m, fifo.behind_first >= depth - depth // FIFO_RESERVE - 1)
        has_reserve = ~delay_flag(m, fifo.behind_first >= depth - IN_FLIGHT - 1)

        word, written = (Signal(self.i.payload.shape(), reset_less=True, name=name) for name in ("word", "written"))
        valid, witnesses, flushes, laps = Signal(), Signal(), Signal(), Signal()
        lap = self.i.payload.t[stamp.wrap_bits - 1 :]
        last_lap, offers_witness = Signal.like(lap), self.i.valid & is_witness(stamp, self.i.payload)
        m.d.comb += self.i.ready.eq(1)
        m.d.sync += [
            word.eq(self.i.payload),
            valid.eq(self.i.valid),
            witnesses.eq(offers_witness),
            flushes.eq(self.i.valid & (self.i.payload.kind == Kind.FLUSH)),
            laps.eq(offers_witness & (lap != last_lap)),
        ]
        with m.If(offers_witness):
            m.d.sync += last_lap.eq(lap)

        # What found no room goes ahead of later words, unless one of those tells a later time.
        latest, time_due, flush_due = Signal.like(word.t), Signal(), Signal()
        writes_flush = flush_due & has_reserve
        writes_time = ~flush_due & time_due & ((has_room & ~witnesses) | (has_reserve & flushes))
        writes_word = ~flush_due & ~writes_time & ((has_room & valid) | (has_reserve & (flushes | laps)))
        m.d.comb += fifo.i.payload.eq(written)
        m.d.sync += [
            written.eq(word),
            fifo.i.valid.eq(writes_flush | writes_time | writes_word),
            flush_due.eq((flush_due & ~writes_flush) | (flushes & ~writes_word)),
        ]
        with m.If(flush_due):
            m.d.sync += written.kind.eq(Kind.FLUSH)
        with m.Elif(time_due & ~witnesses):
            m.d.sync += [written.kind.eq(Kind.TIME), written.t.eq(latest)]
        with m.If(witnesses):
            m.d.sync += [latest.eq(word.t), time_due.eq(~writes_word)]
        with m.Elif(writes_time):
            m.d.sync += time_due.eq(0)

        count_events(m, self.overflowed, valid & (word.kind == Kind.EVENT) & ~writes_word, word.mask)
        return m
