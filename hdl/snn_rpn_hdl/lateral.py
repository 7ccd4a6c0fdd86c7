"""Lateral excitation: at each tick, finds the neighbours of the neurons that fired in the tick before."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.fired_map import FiredMap
from snn_rpn_hdl.pipeline import delay, delay_flag
from snn_rpn_model.spec.config import Config

COUNT_CLOCKS = 2


class Lateral(wiring.Component):
    """After `start`, gives each neuron that has any the number of its eight neighbours that were marked.

    The pass takes a clock per neuron however many fired, and none if none did.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "marks": In(Banking(config).marks),
                "start": In(1),
                "busy": Out(1),
                "valid": Out(1),
                "column": Out(range(config.x.neurons)),
                "row": Out(range(config.y.neurons)),
                "neighbours": Out(range(9)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.fired = scan = FiredMap(self._config, padded=True)
        marked = Signal()
        m.d.sync += marked.eq((marked & ~self.start) | Cat(mark.fired for mark in self.marks).any())
        m.d.comb += [scan.marks.eq(self.marks), scan.start.eq(self.start & marked)]

        # The scan's last 3×3 bits. Its padding keeps the rows apart, and leaves zeros for the next pass.
        pitch = self._config.x.neurons + 1
        recent = Signal(2 * pitch + 3)
        with m.If(scan.valid):
            m.d.sync += recent.eq(Cat(scan.fired, recent))
        ring = [recent[up * pitch + left] for up in range(3) for left in range(3) if (up, left) != (1, 1)]
        neighbours = delay(m, sum(ring[1:], ring[0]))

        has_centre = delay_flag(m, scan.valid & (scan.column != 0) & (scan.row != 0), COUNT_CLOCKS)
        m.d.comb += [
            self.busy.eq(scan.busy | delay_flag(m, scan.busy, COUNT_CLOCKS)),
            self.valid.eq(has_centre & (neighbours != 0)),
            self.column.eq(delay(m, scan.column - 1, COUNT_CLOCKS)),
            self.row.eq(delay(m, scan.row - 1, COUNT_CLOCKS)),
            self.neighbours.eq(neighbours),
        ]
        return m
