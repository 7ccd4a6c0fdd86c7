"""Proposals become 32-bit words."""

from amaranth import Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.tokens import OUTPUT_WORD, proposal_layout
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.words import OUTPUT_BITS, POSITION_BITS, record_words


class RecordWriter(wiring.Component):
    """Gives a frame's records, then its number from `frames`, marked `last`. One word a clock, latency 0."""

    latency = 0

    def __init__(self, config: Config) -> None:
        self._words = record_words(config)
        super().__init__(
            {
                "i": In(stream.Signature(proposal_layout(config))),  # each frame's proposals, then its end
                "frames": In(stream.Signature(OUTPUT_BITS)),  # the number of each frame that ends
                "o": Out(stream.Signature(OUTPUT_WORD)),  # the core's output
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, proposal = Module(), self.i.payload
        record = Signal(
            data.StructLayout({"column": POSITION_BITS, "row": POSITION_BITS, "counts": proposal.counts.shape()})
        )
        word = Signal(range(self._words))
        finishes = proposal.ends_frame | (word == self._words - 1)
        m.d.comb += [
            record.column.eq(proposal.column),
            record.row.eq(proposal.row),
            record.counts.eq(proposal.counts),
            self.o.valid.eq(self.i.valid & (self.frames.valid | ~proposal.ends_frame)),
            self.o.payload.last.eq(proposal.ends_frame),
            self.o.payload.data.eq(
                Mux(proposal.ends_frame, self.frames.payload, record.as_value().word_select(word, OUTPUT_BITS))
            ),
            self.i.ready.eq(~self.i.valid | (self.o.ready & self.o.valid & finishes)),
            self.frames.ready.eq(self.o.ready & self.i.valid & proposal.ends_frame),
        ]
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += word.eq(Mux(finishes, 0, word + 1))
        return m
