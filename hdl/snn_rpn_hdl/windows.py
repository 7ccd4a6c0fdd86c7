"""Finds the windows and the cell that hold a pixel."""

from amaranth import Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import reciprocal, times
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.stages import Stage, Staged
from snn_rpn_hdl.stalls import StreamPipeline
from snn_rpn_hdl.tokens import pixel_token, window_token
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Axis


class WindowIndex(wiring.Component):
    """Divides a pixel's column and row by the stride. One item a clock."""

    def __init__(self, config: Config, fabric: Fabric = FAST) -> None:
        self._config, self._fabric = config, fabric
        self._scaling_stage = fabric.entry.next_if_fast()
        self._quotient_stage = fabric.next_if_large(self._scaling_stage)
        self._remainder_stage = self._quotient_stage.next()
        self._cell_stage = self._remainder_stage.next_if_fast()
        self._token_stage = self._cell_stage.next()
        self._numbering_stage = fabric.next_if_large(self._token_stage)
        self._output_stage = self._numbering_stage.next_if_fast()
        self.latency = self._output_stage - fabric.entry
        super().__init__(
            {
                "i": In(stream.Signature(pixel_token(config))),  # spikes, ticks and frames
                "o": Out(stream.Signature(window_token(config))),  # the same, with windows in place of pixels
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        block, config, entry = Module(), self._config, self._fabric.entry
        pipe = StreamPipeline(block, self.o, skid=self._fabric.fast_clock)
        valid, pixel = pipe.flag(pipe.take(self.i), entry), self.i.payload
        token = Signal(window_token(config))
        column, bin_x = self._locate(pipe, config.x, pipe.data(pixel.x, entry), token.x)
        row, bin_y = self._locate(pipe, config.y, pipe.data(pixel.y, entry), token.y)
        pipe.m.d.comb += [
            token.kind.eq(pipe.data(pixel.kind, entry).at(self._token_stage)),
            token.cell.bin_x.eq(bin_x),
            token.cell.bin_y.eq(bin_y),
        ]
        numbering, numbered = self._numbering_stage, Signal.like(token)
        row_start = self._times(pipe, row, config.x.neurons, self._token_stage, numbering)
        pipe.m.d.comb += [
            numbered.eq(pipe.data(token, self._token_stage).at(numbering)),
            numbered.cell.neuron.eq(row_start + pipe.data(column, self._token_stage).at(numbering)),
        ]
        pipe.give(valid.at(self._output_stage), pipe.data(numbered, numbering).at(self._output_stage))
        return block

    def _times(self, pipe: StreamPipeline, value: Value, constant: int, start: Stage, end: Stage) -> Value:
        """Given two stages, it finds two halves of the product in the first, and adds them in the second."""
        if start == end:
            return times(value, constant)
        low = constant % 2 ** (constant.bit_length() // 2)
        return sum(pipe.data(times(value, part), start).at(end) for part in (low, constant - low))

    def _locate(self, pipe: StreamPipeline, axis: Axis, position: Staged, windows: data.View) -> tuple[Value, Value]:
        """Along one axis, for the token's stage: drives `windows`, and gives the cell and the bin within it."""
        m, cell_stage, token_stage = pipe.m, self._cell_stage, self._token_stage
        factor, shift = reciprocal(axis.stride, axis.pixels)
        scaled = self._times(pipe, position.at(self._scaling_stage), factor, self._scaling_stage, self._quotient_stage)
        quotient = pipe.data(scaled[shift:][: len(windows.last)], self._quotient_stage)
        left_over = position.at(self._remainder_stage) - times(quotient.at(self._remainder_stage), axis.stride)
        remainder = pipe.data(left_over[: (axis.stride - 1).bit_length()], self._remainder_stage)

        last, offset = quotient.at(cell_stage), remainder.at(cell_stage)
        first_window = last == 0
        before_cell = offset < axis.margin
        in_previous = pipe.data(~first_window & (offset < axis.overlap), cell_stage)
        cell = pipe.data(Mux(before_cell & ~first_window, last - 1, last)[: len(last)], cell_stage)
        within = Signal(range(axis.bins))
        with m.If(~(first_window & before_cell)), m.Switch(offset):
            for pixels in range(axis.stride):
                with m.Case(pixels):
                    m.d.comb += within.eq((pixels - axis.margin) % axis.stride // axis.bin_px)

        m.d.comb += [windows.last.eq(quotient.at(token_stage)), windows.in_previous.eq(in_previous.at(token_stage))]
        return cell.at(token_stage), pipe.data(within, cell_stage).at(token_stage)
