"""A bit per convolution neuron: has it fired since the last scan?"""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.memories import Ram
from snn_rpn_hdl.pipeline import delay, delay_flag
from snn_rpn_model.spec.config import Config


class FiredMap(wiring.Component):
    """Takes a mark from every engine on each clock. After `start`, each `step` reads and clears a bit, in raster order.

    No mark may come while it is `busy`, as it also is after reset, to clear itself. With `padded`, the scan covers
    one more column and row, which have never fired.
    """

    def __init__(self, config: Config, padded: bool = False, ram: type[Ram] = Ram) -> None:
        self._config, self._banking = config, Banking(config)
        self._rams = [ram(self._banking.depth, 1) for _ in range(config.engines)]
        self.latency = 2 + self._rams[0].latency  # from a step to its bit
        self._columns, self._rows = config.x.neurons + padded, config.y.neurons + padded
        super().__init__(
            {
                "marks": In(self._banking.marks),
                "start": In(1),
                "step": In(1, init=1),
                "busy": Out(1, init=1),
                "valid": Out(1),
                "column": Out(range(self._columns)),
                "row": Out(range(self._rows)),
                "fired": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, config, banking = Module(), self._config, self._banking
        scanning, cleared = Signal(init=1), Signal()
        column, row = Signal(max(len(self.column), 1)), Signal.like(self.row)  # a lone column has a parity too
        stepping = scanning & self.step
        with m.If(stepping):
            m.d.sync += column.eq(column + 1)
            with m.If(column == self._columns - 1):
                m.d.sync += [column.eq(0), row.eq(row + 1)]
                with m.If(row == self._rows - 1):
                    m.d.sync += [row.eq(0), scanning.eq(0)]
        almost_scanned = delay_flag(m, scanning, self.latency - 1)
        scanned = delay_flag(m, almost_scanned)
        with m.If(self.start):
            m.d.sync += [scanning.eq(1), self.busy.eq(1)]
        with m.Elif(scanned & ~almost_scanned):
            m.d.sync += [self.busy.eq(0), cleared.eq(1)]

        inside = delay_flag(m, stepping & (column < config.x.neurons) & (row < config.y.neurons))
        engine = delay(m, Cat(column[: banking.split_x], row[: banking.split_y]))
        address = delay(m, banking.address(column[banking.split_x :], row[banking.split_y :]))
        clear_address = delay(m, address)  # a clock after the read
        bits = []
        for number, (mark, ram) in enumerate(zip(self.marks, self._rams, strict=True)):
            m.submodules[f"engine{number}"] = ram
            m.d.comb += [
                ram.read_address.eq(address),
                ram.write.eq(mark.fired | delay_flag(m, inside & (engine == number))),
                ram.write_address.eq(Mux(self.busy, clear_address, mark.address)),
                ram.write_data.eq(~self.busy),
            ]
            bits.append(ram.read_data)

        bit = Array(bits)[delay(m, engine, self.latency - 2)]
        m.d.comb += [
            self.valid.eq(delay_flag(m, stepping, self.latency)),
            self.column.eq(delay(m, column, self.latency)),
            self.row.eq(delay(m, row, self.latency)),
            self.fired.eq(delay_flag(m, cleared & delay_flag(m, inside, self.latency - 2) & bit)),
        ]
        return m
