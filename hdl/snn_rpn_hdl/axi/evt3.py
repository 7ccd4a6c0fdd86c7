"""Prophesee's EVT 3.0 words become vectors with whole stamps."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.axi.counting import count_events
from snn_rpn_hdl.axi.register_slice import RegisterSlice
from snn_rpn_hdl.time_guard import stamped_word
from snn_rpn_model.spec.axi import (
    EVT3_ADDRESS_BITS,
    EVT3_FIELDS,
    EVT3_LAST_BASE,
    EVT3_VECTOR_PIXELS,
    Evt3Type,
    InputFormat,
)
from snn_rpn_model.spec.words import Kind


class Evt3Decoder(wiring.Component):
    """One word a clock, latency 1. A TIME_HIGH becomes a time word, and an ADDR_X or a vector an event word.

    Events that come before a word has given their time, row or base are skipped and counted.
    """

    def __init__(self, words: InputFormat) -> None:
        self._stamp = words.stamp
        super().__init__(
            {
                "i": In(stream.Signature(words.bits)),  # EVT 3.0 words
                "o": Out(stream.Signature(stamped_word(words.stamp.bits, words.pixels))),  # words for the guard
                "untimed": Out(32),  # counts the events skipped for want of a time or a place
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, word = Module(), data.View(data.StructLayout(EVT3_FIELDS), self.i.payload)
        m.submodules.output_slice = stage = RegisterSlice(self.o.payload.shape(), valid_is_late=True)
        wiring.connect(m, stage.o, wiring.flipped(self.o))

        high, low = Signal(self._stamp.high_bits, reset_less=True), Signal(self._stamp.low_bits, reset_less=True)
        y, base = Signal(EVT3_ADDRESS_BITS, reset_less=True), Signal(EVT3_LAST_BASE.bit_length() + 1, reset_less=True)
        has_time, has_y, has_base = Signal(), Signal(), Signal()
        address, moves = word.value[:EVT3_ADDRESS_BITS], self.i.valid & self.i.ready
        is_time, is_lone = word.type == Evt3Type.TIME_HIGH, word.type == Evt3Type.ADDR_X
        is_placed = has_time & has_y & (is_lone | has_base)

        mask = Signal.like(word.value)
        with m.If(is_lone):
            m.d.comb += mask.eq(1)
        for kind, pixels in EVT3_VECTOR_PIXELS.items():
            with m.If(word.type == kind):
                m.d.comb += mask.eq(word.value[:pixels])
                with m.If(moves & has_time & has_y & ~base[-1]):
                    m.d.sync += base.eq(base + pixels)
        with m.If(moves), m.Switch(word.type):
            with m.Case(Evt3Type.ADDR_Y):
                m.d.sync += [y.eq(address), has_y.eq(1)]
            with m.Case(Evt3Type.VECT_BASE_X):
                m.d.sync += [base.eq(address), has_base.eq(1)]
            with m.Case(Evt3Type.TIME_LOW):
                m.d.sync += low.eq(word.value)
            with m.Case(Evt3Type.TIME_HIGH):
                m.d.sync += [high.eq(word.value), has_time.eq(1)]
                with m.If(~has_time | (word.value != high)):
                    m.d.sync += low.eq(0)

        m.d.comb += [
            self.i.ready.eq(stage.i.ready),
            stage.i.valid.eq(self.i.valid & (is_time | (is_placed & mask.any()))),
            stage.i.payload.t.eq(Mux(is_time, Cat(Const(0, len(low)), word.value), Cat(low, high))),
            stage.i.payload.x.eq(Mux(is_lone, address, base)),
            stage.i.payload.y.eq(y),
            stage.i.payload.kind.eq(Mux(is_time, Kind.TIME, Kind.EVENT)),
            stage.i.payload.mask.eq(mask),
        ]
        count_events(m, self.untimed, moves & ~is_placed, mask)
        return m
