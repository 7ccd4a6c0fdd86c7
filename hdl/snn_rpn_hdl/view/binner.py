"""Merges squares of pixels into one."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import reciprocal, times
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.stages import Staged
from snn_rpn_hdl.stalls import StreamPipeline
from snn_rpn_hdl.tokens import input_word
from snn_rpn_model.spec.config import Config


class Binner(wiring.Component):
    """One word a clock. A word's events in one bin become a single event, so several lanes need `Config.merges`."""

    def __init__(self, config: Config, fabric: Fabric = FAST, lanes: int = 1) -> None:
        self._view, self._fabric, self._lanes = config.view, fabric, lanes
        self._scaling_stage = fabric.entry  # the selector's outputs are registers, behind one multiplexer
        self._quotient_stage = self._scaling_stage.next_if_fast()
        self._remainder_stage = self._quotient_stage.next_if_fast()
        self._shifting_stage = self._remainder_stage.next_if_fast() if lanes > 1 else self._quotient_stage
        self._merging_stage = self._shifting_stage.next_if_fast() if lanes > 1 else self._quotient_stage
        self._output_stage = self._merging_stage.next_if_fast()
        self.latency = self._output_stage - fabric.entry
        super().__init__(
            {
                "i": In(stream.Signature(input_word(lanes))),  # events lie in the region, and count from its corner
                "o": Out(stream.Signature(input_word(lanes))),  # in the network's pixels
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        block, entry, merging, output = Module(), self._fabric.entry, self._merging_stage, self._output_stage
        pipe = StreamPipeline(block, self.o, skid=self._fabric.fast_clock)
        valid, word = pipe.flag(pipe.take(self.i), entry), pipe.data(self.i.payload, entry)
        _, _, width, height = self._view.region
        column, row = self._divide(pipe, self.i.payload.x, width), self._divide(pipe, self.i.payload.y, height)
        binned = Signal(input_word(self._lanes))
        pipe.m.d.comb += [binned.eq(word.at(merging)), binned.x.eq(column.at(merging)), binned.y.eq(row.at(merging))]
        if self._lanes > 1:
            pipe.m.d.comb += binned.mask.eq(self._merge(pipe, word, column))
        pipe.give(valid.at(output), pipe.data(binned, merging).at(output))
        return block

    def _divide(self, pipe: StreamPipeline, position: Value, pixels: int) -> Staged:
        """By a reciprocal, whose two halves are multiplied a stage before they are added."""
        scaling, stage = self._scaling_stage, self._quotient_stage
        (factor, shift), position = reciprocal(self._view.binning, pixels), position[: max(pixels - 1, 1).bit_length()]
        split = factor.bit_length() // 2
        high, low = (pipe.data(times(position, part), scaling).at(stage) for part in divmod(factor, 1 << split))
        return pipe.data((((high << split) + low) >> shift)[: len(position)], stage)

    def _merge(self, pipe: StreamPipeline, word: Staged, column: Staged) -> Value:
        """Shifts the mask to start where its first bin does, and gives a bit for each bin."""
        stage, shifting, binning = self._remainder_stage, self._shifting_stage, self._view.binning
        remainder = (word.at(stage).x - times(column.at(stage), binning))[: (binning - 1).bit_length()]
        shift = pipe.data(remainder, stage).at(shifting)
        # Of a bin that is wider than a word, only the last lanes matter.
        group = min(binning, self._lanes)
        if unused := binning - group:
            shift = Mux(shift > unused, shift - unused, 0)[: (group - 1).bit_length()]
        shifted = pipe.data((word.at(shifting).mask << shift)[: self._lanes + group - 1], shifting)
        lanes = shifted.at(self._merging_stage)
        return Cat(lanes[start : start + group].any() for start in range(0, len(lanes), group))
