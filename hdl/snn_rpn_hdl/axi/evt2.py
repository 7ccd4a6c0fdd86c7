"""Prophesee's EVT 2.0 words become the core's input words."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.axi.register_slice import RegisterSlice
from snn_rpn_hdl.stages import delay_flag
from snn_rpn_hdl.tokens import INPUT_WORD
from snn_rpn_model.spec.axi import EVT2_PIXEL_FIELDS, INPUT_BITS, Evt2Type
from snn_rpn_model.spec.words import INPUT_FIELDS, Kind


class Evt2Decoder(wiring.Component):
    """One word a clock, latency 1. A TIME_HIGH becomes a time word, so that a quiet sensor's frames still close.

    Events before the first TIME_HIGH have no time: they are skipped and counted. Words of other types are skipped.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(INPUT_BITS["evt2"])),  # EVT 2.0 words
                "o": Out(stream.Signature(INPUT_WORD)),  # words for the core
                "untimed": Out(32),  # counts the events skipped for want of a time
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, word = Module(), data.View(data.StructLayout(EVT2_PIXEL_FIELDS), self.i.payload)
        m.submodules.output_slice = stage = RegisterSlice(INPUT_WORD)
        wiring.connect(m, stage.o, wiring.flipped(self.o))

        # The core's time wraps at 32 bits, so the top two of the format's 34 are not needed.
        time_high, timed = Signal(INPUT_FIELDS["t"] - len(word.time_low), reset_less=True), Signal()
        is_event, is_time = word.type.matches(Evt2Type.OFF, Evt2Type.ON), word.type == Evt2Type.TIME_HIGH
        new_time = Cat(Const(0, len(word.time_low)), self.i.payload)
        m.d.comb += [
            self.i.ready.eq(stage.i.ready),
            stage.i.valid.eq(self.i.valid & (is_time | (is_event & timed))),
            stage.i.payload.t.eq(Mux(is_time, new_time, Cat(word.time_low, time_high))),
            stage.i.payload.x.eq(word.x),
            stage.i.payload.y.eq(word.y),
            stage.i.payload.kind.eq(Mux(is_time, Kind.TIME, Kind.EVENT)),
        ]
        with m.If(self.i.valid & is_time):
            m.d.sync += [time_high.eq(self.i.payload), timed.eq(1)]
        with m.If(delay_flag(m, self.i.valid & self.i.ready & is_event & ~timed)):
            m.d.sync += self.untimed.eq(self.untimed + 1)
        return m
