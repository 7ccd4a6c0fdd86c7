"""Words that hold many events of one row: bringing them to a multiple of their width, and taking them apart."""

from collections.abc import Callable

from amaranth import Cat, EnableInserter, Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import count_ones, counted_stage, saturate
from snn_rpn_hdl.stages import Pipeline, Stage
from snn_rpn_hdl.stalls import StreamPipeline
from snn_rpn_hdl.tokens import input_word
from snn_rpn_model.spec.words import Kind


def _hold_for_turns(pipe: StreamPipeline, moves: Signal) -> Pipeline:
    """The stages before one that keeps an item for several turns. They advance only when that one `moves`."""
    pipe.m.submodules.before = EnableInserter(moves)(before := Module())
    return Pipeline(before)


class Aligner(wiring.Component):
    """Gives the same events in words whose x is a multiple of `lanes`, which is a power of two.

    One word a clock. One that has events on both sides of such a multiple becomes two, and takes two clocks.
    """

    def __init__(self, lanes: int) -> None:
        self._lanes = lanes
        self._coarse_stage = Stage().next()
        self._fine_stage = self._coarse_stage.next()
        self._judging_stage = self._fine_stage.next()
        self._head_stage = self._judging_stage.next()
        self._output_stage = self._head_stage.next()
        self.latency = self._output_stage - Stage()
        super().__init__(
            {
                "i": In(stream.Signature(input_word(lanes))),  # at any x; only an event's mask counts
                "o": Out(stream.Signature(input_word(lanes))),  # aligned
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        block, lanes, entry = Module(), self._lanes, Stage()
        pipe, moves = StreamPipeline(block, self.o, skid=True), Signal(init=1)
        m, before, judging, head = pipe.m, _hold_for_turns(pipe, moves), self._judging_stage, self._head_stage
        valid, word = before.flag(pipe.take(self.i, moves), entry), before.data(self.i.payload, entry)

        lane_bits = lanes.bit_length() - 1
        coarse, fine_bits = word.at(self._coarse_stage), lane_bits // 2
        events = Mux(coarse.kind == Kind.EVENT, coarse.mask, 0)
        shifted = before.data(events << (coarse.x[fine_bits:lane_bits] << fine_bits), self._coarse_stage)
        shifted = shifted.at(self._fine_stage) << word.at(self._fine_stage).x[:fine_bits]
        both = before.data(shifted[: 2 * lanes], self._fine_stage)

        has_low, has_high = both.at(judging)[:lanes].any(), both.at(judging)[lanes:].any()
        gives_high = Signal()
        with m.If(moves):
            m.d.sync += [moves.eq(~(valid.at(judging) & has_low & has_high)), gives_high.eq(~has_low)]
        with m.Else():
            m.d.sync += [moves.eq(1), gives_high.eq(1)]

        aligned, number = Signal(input_word(lanes)), word.at(head).x[lane_bits:]
        m.d.comb += [
            aligned.eq(word.at(head)),
            aligned.x.eq(saturate(number + gives_high, len(number)) << lane_bits),  # what is outside stays outside
            aligned.mask.eq(both.at(head).word_select(gives_high, lanes)),
        ]
        output = self._output_stage
        pipe.give(pipe.flag(valid.at(head), head).at(output), pipe.data(aligned, head).at(output))
        return block


class Unpacker(wiring.Component):
    """Gives an item for each bit of a mask, lowest first, with that bit's number added to `x`. One a clock.

    `layout` gives the items' fields for a number of lanes. An item whose mask is empty passes once, as it is.
    """

    def __init__(self, layout: Callable[[int], data.StructLayout], lanes: int) -> None:
        self._counting_stage = Stage().next()
        self._counted_stage = counted_stage(self._counting_stage, lanes)
        self._head_stage = self._counted_stage.next()
        self._encoding_stage = self._head_stage.next()
        self._adding_stage = self._encoding_stage.next()
        self._output_stage = self._adding_stage.next()
        self.latency = self._output_stage - Stage()
        super().__init__(
            {
                "i": In(stream.Signature(layout(lanes))),  # vectors
                "o": Out(stream.Signature(layout(1))),  # single items
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        block, entry, counted, head = Module(), Stage(), self._counted_stage, self._head_stage
        pipe, is_last = StreamPipeline(block, self.o, skid=True), Signal(init=1)
        m, before = pipe.m, _hold_for_turns(pipe, is_last)
        valid, vector = before.flag(pipe.take(self.i, is_last), entry), before.data(self.i.payload, entry)

        # The bits are counted beforehand, since finding that none is left would be too slow for the loop.
        count = count_ones(before, vector.at(self._counting_stage).mask, self._counting_stage).at(counted)
        remaining, left = Signal(len(self.i.payload.mask), reset_less=True), Signal(len(count), reset_less=True)
        with m.If(is_last):
            m.d.sync += [remaining.eq(vector.at(counted).mask), left.eq(count)]
            m.d.sync += is_last.eq(~valid.at(counted) | (count[1:] == 0))
        with m.Else():
            m.d.sync += [remaining.eq(remaining & (remaining - 1)), left.eq(left - 1), is_last.eq(left == 2)]

        lowest = pipe.data((remaining & ~(remaining - 1))[: len(remaining)], head).at(self._encoding_stage)
        lane_bits = range((len(lowest) - 1).bit_length())
        lane = Cat(Cat(flag for n, flag in enumerate(lowest) if n >> bit & 1).any() for bit in lane_bits)
        single, source = Signal(self.o.payload.shape()), pipe.data(vector.at(head), head).at(self._adding_stage)
        m.d.comb += [single[name].eq(source[name]) for name in single.shape().members if name not in ("x", "mask")]
        m.d.comb += single.x.eq(source.x + pipe.data(lane, self._encoding_stage).at(self._adding_stage))
        output = self._output_stage
        pipe.give(pipe.flag(valid.at(head), head).at(output), pipe.data(single, self._adding_stage).at(output))
        return block
