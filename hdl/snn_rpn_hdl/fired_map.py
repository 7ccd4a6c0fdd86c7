"""For each convolution neuron: has it fired since the last scan?"""

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.memories import Ram
from snn_rpn_hdl.stages import Pipeline, Stage
from snn_rpn_model.spec.config import Config


class FiredMap(wiring.Component):
    """Takes a mark from every engine on each clock. After `start`, each `step` reads and clears one, in raster order.

    With `padded`, the scan covers one more column and row, which have never fired. With `word_bits` above 1, it keeps
    each mark's least count. That is never 0, so it also tells that the neuron fired.
    """

    def __init__(self, config: Config, padded: bool = False, word_bits: int = 1, ram_type: type[Ram] = Ram) -> None:
        self._config, self._banking = config, Banking(config)
        self._rams = [ram_type(self._banking.depth, word_bits) for _ in range(config.engines)]
        self._columns, self._rows = config.x.neurons + padded, config.y.neurons + padded
        self._step_stage = Stage()
        self._address_stage = self._step_stage.next()
        self._read_stage = self._address_stage.after(self._rams[0].latency)
        self._output_stage = self._read_stage.next()
        self.latency = self._output_stage - self._step_stage  # from a step to its neuron
        super().__init__(
            {
                "marks": In(self._banking.marks),  # the neurons that fire on this clock; none while `busy`
                "start": In(1),  # begins a scan
                "step": In(1, init=1),  # lets the scan move on
                "busy": Out(1, init=1),  # a scan is under way, as one is after reset, to clear the map
                "valid": Out(1),  # the scan gives a neuron
                "column": Out(range(self._columns)),  # of that neuron
                "row": Out(range(self._rows)),  # of that neuron
                "fired": Out(1),  # it was marked; never high without `valid`
                "least_count": Out(word_bits),  # of its last mark, if it has one
                "clearing": Out(1, init=1),  # this is the scan after reset
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, config, banking = Module(), self._config, self._banking
        pipe = Pipeline(m)
        step, addressed, read, output = self._step_stage, self._address_stage, self._read_stage, self._output_stage
        scanning = Signal(init=1)
        column, row = Signal(max(len(self.column), 1)), Signal.like(self.row)  # a lone column has a parity too
        stepping = scanning & self.step
        with m.If(stepping):
            m.d.sync += column.eq(column + 1)
            with m.If(column == self._columns - 1):
                m.d.sync += [column.eq(0), row.eq(row + 1)]
                with m.If(row == self._rows - 1):
                    m.d.sync += [row.eq(0), scanning.eq(0)]
        in_scan = pipe.flag(scanning, step)
        with m.If(self.start):
            m.d.sync += [scanning.eq(1), self.busy.eq(1)]
        with m.Elif(in_scan.at(output) & ~in_scan.at(output.previous())):
            m.d.sync += [self.busy.eq(0), self.clearing.eq(0)]

        inside = pipe.flag(stepping & (column < config.x.neurons) & (row < config.y.neurons), step)
        engine = pipe.data(Cat(column[: banking.split_x], row[: banking.split_y]), step)
        address = pipe.data(banking.address(column[banking.split_x :], row[banking.split_y :]), step)
        clearing = addressed.next()  # a word must not be written on the clock of its read
        for number, (mark, ram) in enumerate(zip(self.marks, self._rams, strict=True)):
            m.submodules[f"engine{number}"] = ram
            clears = pipe.flag(inside.at(addressed) & (engine.at(addressed) == number), addressed)
            m.d.comb += [
                ram.read_address.eq(address.at(addressed)),
                ram.write.eq(mark.fired | clears.at(clearing)),
                ram.write_address.eq(Mux(self.busy, address.at(clearing), mark.address)),
                ram.write_data.eq(Mux(self.busy, 0, mark.least_count if ram.width > 1 else 1)),
            ]

        word = Array(ram.read_data for ram in self._rams)[engine.at(read)]
        m.d.comb += [
            self.valid.eq(pipe.flag(stepping, step).at(output)),
            self.column.eq(pipe.data(column, step).at(output)),
            self.row.eq(pipe.data(row, step).at(output)),
            self.fired.eq(pipe.flag(~self.clearing & inside.at(read) & word.any(), read).at(output)),
            self.least_count.eq(pipe.data(word, read).at(output)),
        ]
        return m
