"""Finds the windows and the cell that hold a pixel."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import reciprocal, times
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.pipeline import Pipeline, delay, delay_flag
from snn_rpn_hdl.tokens import pixel_token, window_token
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Axis


class WindowIndex(wiring.Component):
    """One item a clock, latency 5, or 2 with no spare registers."""

    def __init__(self, config: Config, fabric: Fabric = FAST) -> None:
        self._config, self._fabric = config, fabric
        super().__init__(
            {"i": In(stream.Signature(pixel_token(config))), "o": Out(stream.Signature(window_token(config)))}
        )

    def elaborate(self, platform: Any) -> Module:
        block, config, pixel = Module(), self._config, self.i.payload
        spare = self._fabric.spare
        pipe = Pipeline(block, self.o, skid=spare)
        m, token = pipe.m, Signal(window_token(config))
        column, bin_x = _locate(m, config.x, pixel.x, token.x, spare)
        row, bin_y = _locate(m, config.y, pixel.y, token.y, spare)
        m.d.comb += [
            token.kind.eq(delay(m, pixel.kind, 2 + 2 * spare)),
            token.cell.neuron.eq(times(row, config.x.neurons) + column),
            token.cell.bin_x.eq(bin_x),
            token.cell.bin_y.eq(bin_y),
        ]
        pipe.give(delay_flag(m, pipe.take(self.i), 2 + 3 * spare), delay(m, token, spare))
        return block


def _locate(m: Module, axis: Axis, position: Value, windows: Any, spare: int) -> tuple[Value, Value]:
    """Two clocks later, and two spare: drives `windows`, and gives the cell and the bin within it."""
    position = delay(m, position, spare)
    factor, shift = reciprocal(axis.stride, axis.pixels)
    last = delay(m, times(position, factor)[shift:][: len(windows.last)])
    offset = delay(m, (delay(m, position) - times(last, axis.stride))[: (axis.stride - 1).bit_length()], spare)
    last = delay(m, last, spare)

    first_window = last == 0
    before_cell = offset < axis.margin
    m.d.comb += [windows.last.eq(delay(m, last)), windows.two.eq(delay(m, ~first_window & (offset < axis.overlap)))]
    within = Signal(range(axis.bins))
    with m.If(~(first_window & before_cell)), m.Switch(offset):
        for pixels in range(axis.stride):
            with m.Case(pixels):
                m.d.comb += within.eq((pixels - axis.margin) % axis.stride // axis.bin_px)
    return delay(m, Mux(before_cell & ~first_window, last - 1, last)[: len(last)]), delay(m, within)
