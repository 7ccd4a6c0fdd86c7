"""Prophesee's EVT 2.0 and 2.1 words become events with whole stamps."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.axi.counting import count_events
from snn_rpn_hdl.axi.register_slice import RegisterSlice
from snn_rpn_hdl.time_guard import stamped_word
from snn_rpn_model.spec.axi import EVT2_PIXEL_FIELDS, Evt2Type, InputFormat
from snn_rpn_model.spec.words import Kind


class Evt2Decoder(wiring.Component):
    """One word a clock, latency 1. A TIME_HIGH becomes a time word, so that a quiet sensor's frames still close.

    Events before the first TIME_HIGH have no time: they are skipped and counted. Words of other types are skipped,
    and so are empty vectors.
    """

    def __init__(self, words: InputFormat) -> None:
        self._stamp = words.stamp
        super().__init__(
            {
                "i": In(stream.Signature(words.bits)),  # EVT 2.0 words, or EVT 2.1's with the type on top
                "o": Out(stream.Signature(stamped_word(words.stamp.bits, words.pixels))),  # words for the guard
                "untimed": Out(32),  # counts the events skipped for want of a time
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, layout = Module(), data.StructLayout(EVT2_PIXEL_FIELDS)
        head, mask = self.i.payload[-layout.size :], self.i.payload[: -layout.size]
        word, has_events = data.View(layout, head), mask.any() if len(mask) else 1
        m.submodules.output_slice = stage = RegisterSlice(self.o.payload.shape(), valid_is_late=True)
        wiring.connect(m, stage.o, wiring.flipped(self.o))

        time_high, timed = Signal(self._stamp.high_bits, reset_less=True), Signal()
        is_event, is_time = word.type.matches(Evt2Type.OFF, Evt2Type.ON), word.type == Evt2Type.TIME_HIGH
        new_time = Cat(Const(0, len(word.time_low)), head)
        m.d.comb += [
            self.i.ready.eq(stage.i.ready),
            stage.i.valid.eq(self.i.valid & (is_time | (is_event & timed & has_events))),
            stage.i.payload.t.eq(Mux(is_time, new_time, Cat(word.time_low, time_high))),
            stage.i.payload.x.eq(word.x),
            stage.i.payload.y.eq(word.y),
            stage.i.payload.kind.eq(Mux(is_time, Kind.TIME, Kind.EVENT)),
            stage.i.payload.mask.eq(mask),
        ]
        with m.If(self.i.valid & is_time):
            m.d.sync += [time_high.eq(head), timed.eq(1)]
        count_events(m, self.untimed, self.i.valid & self.i.ready & is_event & ~timed, mask)
        return m
