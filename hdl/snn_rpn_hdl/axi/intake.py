"""From the input stream to the core."""

from itertools import pairwise

from amaranth import Cat, Module, Signal
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.axi.evt2 import Evt2Decoder
from snn_rpn_hdl.axi.register_slice import RegisterSlice
from snn_rpn_hdl.tokens import INPUT_WORD
from snn_rpn_model.spec.axi import INPUT_BITS, InputPort
from snn_rpn_model.spec.words import Kind


class Intake(wiring.Component):
    """One word a clock while `open`. A pulse on `flush` puts a flush word behind all the words taken so far."""

    def __init__(self, port: InputPort) -> None:
        self._format = port.format
        super().__init__(
            {
                "i": In(stream.Signature(port.words.bits)),  # TDATA, in the input format
                "o": Out(stream.Signature(INPUT_WORD)),  # words for the core
                "open": In(1),  # input may be taken
                "flush": In(1),  # a pulse asks for a flush word
                "flushing": Out(1),  # until that word has left
                "untimed": Out(32),  # as the EVT 2.0 decoder counts them, or else 0
                "swap_halves": In(1),
                **{name: Out(32) for name in ("short_beats", "overflowed", "time_rejected", "time_restarts")},
                "time_gaps": Out(32),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.input_slice = port = RegisterSlice(INPUT_BITS[self._format])
        stages: list[wiring.Component] = [port]
        if self._format == "evt2":
            m.submodules.evt2 = decoder = Evt2Decoder()
            m.d.comb += self.untimed.eq(decoder.untimed)
            stages.append(decoder)
        wiring.connect(m, wiring.flipped(self.i), port.i)
        for source, sink in pairwise(stages):
            wiring.connect(m, source.o, sink.i)

        words, offers_flush = stages[-1].o, Signal()
        m.d.comb += [
            port.open.eq(self.open & ~self.flushing),
            words.ready.eq(self.o.ready),
            self.o.valid.eq(words.valid | offers_flush),
            self.o.payload.eq(words.payload),
        ]
        with m.If(offers_flush):
            m.d.comb += self.o.payload.kind.eq(Kind.FLUSH)
            with m.If(self.o.ready):
                m.d.sync += [offers_flush.eq(0), self.flushing.eq(0)]
        with m.Elif(self.flushing & ~port.i.ready & ~Cat(stage.o.valid for stage in stages).any()):
            m.d.sync += offers_flush.eq(1)
        with m.If(self.flush):
            m.d.sync += self.flushing.eq(1)
        return m
