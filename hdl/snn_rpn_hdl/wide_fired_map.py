"""For a large layer: which neurons fired, found several at a time."""

from math import gcd

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import divide, times
from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.memories import Ram
from snn_rpn_hdl.stages import Pipeline, Stage
from snn_rpn_hdl.stalls import FreePipeline
from snn_rpn_hdl.vectors import Unpacker
from snn_rpn_model.spec.alarms import stretches
from snn_rpn_model.spec.config import Config

WAY_BITS = 2  # each engine's marks are dealt out to this power of two of memories, by their address


class GroupScan(wiring.Component):
    """Keeps the marks. After `start`, it reads and clears a group of neighbours in a row on each clock.

    It gives the groups in which any neuron fired, and then an item that `ends` the scan.
    """

    def __init__(self, config: Config, word_bits: int) -> None:
        self._config, self._banking, self._word_bits = config, Banking(config), word_bits
        self.lanes = 1 << WAY_BITS + self._banking.split_x
        self._address_stage = Stage().next()
        self._bank_stage = self._address_stage.next()
        self._choosing_stage = self._bank_stage.after(Ram.latency).next()
        self._judging_stage = self._choosing_stage.next()
        self._output_stage = self._judging_stage.next()
        super().__init__(
            {
                "marks": In(self._banking.marks),  # the neurons that fire on this clock; none during a scan
                "start": In(1),  # begins a scan, as reset does
                "o": Out(stream.Signature(self.layout(self.lanes))),  # groups, in raster order
            }
        )

    def layout(self, lanes: int) -> data.StructLayout:
        config = self._config
        return data.StructLayout(
            {
                "ends": 1,
                "row": range(config.y.neurons),
                "first": range(config.x.neurons),  # the column of lane 0; it wraps if that is left of the row
                "x": range(self.lanes),  # the lane, once the group is unpacked
                "words": data.ArrayLayout(self._word_bits, self.lanes),
                "mask": lanes if lanes > 1 else 0,
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        block, config, banking, ways = Module(), self._config, self._banking, 1 << WAY_BITS
        pipe, step = FreePipeline(block, self.o, in_flight=self._output_stage - Stage()), Stage()
        m, addressed, at_bank, choosing = pipe.m, self._address_stage, self._bank_stage, self._choosing_stage

        # A row need not start a group, so it may reach into one more.
        groups = -(-(banking.pitch + ways - gcd(banking.pitch, ways)) // ways)
        scanning, group, row = Signal(init=1), Signal(range(groups)), Signal(range(config.y.neurons + 1))
        stepping, has_ended = scanning & pipe.room, row == config.y.neurons
        with m.If(stepping):
            m.d.sync += group.eq(group + 1)
            with m.If(has_ended):
                m.d.sync += [group.eq(0), row.eq(0), scanning.eq(0)]
            with m.Elif(group == groups - 1):
                m.d.sync += [group.eq(0), row.eq(row + 1)]
        with m.If(self.start):
            m.d.sync += scanning.eq(1)

        reads, ends = pipe.flag(stepping & ~has_ended, step), pipe.flag(stepping & has_ended, step)
        rows, place = pipe.data(row, step), pipe.data(group, step).at(addressed)
        row_start = pipe.data(times(row[banking.split_y :], banking.pitch), step).at(addressed)
        address = pipe.data(row_start[WAY_BITS:] + place, addressed)
        first = pipe.data((place << WAY_BITS) - row_start[:WAY_BITS], addressed)
        columns = (first.at(at_bank) + way for way in range(ways))
        in_row = Cat(reads.at(at_bank) & (column >= 0) & (column < banking.pitch) for column in columns)
        wanted, marks = pipe.flag(in_row, at_bank), pipe.data(self.marks, step).at(addressed)
        clearing = at_bank.next()  # a word must not be written on the clock of its read
        is_scan = reads.at(clearing)

        stored: dict[tuple[int, int, int], Value] = {}
        for number, (mark, (parity_x, parity_y)) in enumerate(zip(marks, banking.parities, strict=True)):
            fired = pipe.flag(self.marks[number].fired, step).at(addressed)
            holds_row = rows.at(clearing)[: banking.split_y] == parity_y
            for way in range(ways):
                m.submodules[f"engine{number}_way{way}"] = ram = Ram(-(-banking.depth // ways), self._word_bits)
                write = (fired & (mark.address[:WAY_BITS] == way)) | (wanted.at(clearing)[way] & holds_row)
                word = Mux(is_scan, 0, mark.least_count if ram.width > 1 else 1)[: ram.width]
                m.d.sync += [
                    ram.write.eq(write),
                    ram.write_address.eq(Mux(is_scan, address.at(clearing), mark.address[WAY_BITS:])),
                    ram.write_data.eq(word),
                ]
                m.d.comb += ram.read_address.eq(address.at(at_bank))
                stored[way, parity_x, parity_y] = pipe.data(ram.read_data, choosing.previous()).at(choosing)

        words = []
        for lane in range(self.lanes):
            way, parity_x = divmod(lane, 1 + banking.split_x)
            by_row = Array(stored[way, parity_x, parity_y] for parity_y in range(1 + banking.split_y))
            word = Mux(wanted.at(choosing)[way], by_row[rows.at(choosing)[: banking.split_y]], 0)
            words.append(pipe.data(word, choosing).at(self._judging_stage))

        judging, output = self._judging_stage, self._output_stage
        item = Signal(self.o.payload.shape())
        cleared = Signal()  # the scan after reset is over
        with m.If(ends.at(output)):
            m.d.sync += cleared.eq(1)
        m.d.comb += [
            item.ends.eq(ends.at(judging)),
            item.first.eq(first.at(judging) << banking.split_x),
            item.row.eq(rows.at(judging)),
            item.words.eq(Cat(words)),
            item.mask.eq(Cat(word.any() for word in words)),
        ]
        given = pipe.data(item, judging).at(output)
        pipe.give(ends.at(output) | (cleared & reads.at(output) & given.mask.any()), given)
        return block


class WideFiredMap(wiring.Component):
    """As `FiredMap`, but the scan gives only the neurons that fired, and takes a clock for each or for each group."""

    def __init__(self, config: Config, word_bits: int) -> None:
        self._config, self._groups = config, GroupScan(config, word_bits)
        stretch_bits = (config.neurons // stretches(config).length).bit_length()
        self._placing_stage = Stage().next()
        self._dividing_stage = self._placing_stage.next().next()
        self._output_stage = self._dividing_stage.after(stretch_bits)
        self.latency = self._output_stage - Stage()  # from a step to its neuron
        super().__init__(
            {
                "marks": In(Banking(config).marks),  # the neurons that fire on this clock; none while `busy`
                "start": In(1),  # begins a scan
                "step": In(1, init=1),  # lets the scan move on
                "busy": Out(1, init=1),  # a scan is under way, as one is after reset, to clear the map
                "valid": Out(1),  # the scan gives a neuron
                "fired": Out(1),  # the same, since it gives no other
                "column": Out(range(config.x.neurons)),  # of that neuron
                "row": Out(range(config.y.neurons)),  # of that neuron
                "neuron": Out(range(config.neurons)),  # its number in raster order
                "stretch": Out(stretch_bits),  # the stretch of the layer that holds it, for `Restlessness`
                "least_count": Out(word_bits),  # of its last mark
                "clearing": Out(1, init=1),  # this is the scan after reset
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, config = Module(), self._config
        m.submodules.groups = groups = self._groups
        m.submodules.unpacker = unpacker = Unpacker(groups.layout, groups.lanes)
        wiring.connect(m, groups.o, unpacker.i)
        m.d.comb += [groups.marks.eq(self.marks), groups.start.eq(self.start), unpacker.o.ready.eq(self.step)]

        pipe, entry, placing, output = Pipeline(m), Stage(), self._placing_stage, self._output_stage
        taken, item = pipe.flag(unpacker.o.valid & self.step, entry), pipe.data(unpacker.o.payload, entry)
        placed, adding = item.at(placing), placing.next()
        word = pipe.data(placed.words[placed.x], placing)
        column = pipe.data((placed.first + placed.x)[: len(self.column)], placing)
        row_start = pipe.data(times(placed.row, config.x.neurons), placing)
        neuron = pipe.data((row_start.at(adding) + column.at(adding))[: len(self.neuron)], adding)
        dividing = self._dividing_stage
        stretch = divide(pipe, neuron.at(dividing), stretches(config).length, len(self.stretch), dividing)
        gives, ends = (pipe.flag(taken.at(placing) & (placed.ends == n), placing).at(output) for n in (0, 1))
        m.d.comb += [
            self.valid.eq(gives),
            self.fired.eq(gives),
            self.column.eq(column.at(output)),
            self.row.eq(item.at(output).row),
            self.neuron.eq(neuron.at(output)),
            self.stretch.eq(stretch.at(output)),
            self.least_count.eq(word.at(output)),
        ]
        with m.If(self.start):
            m.d.sync += self.busy.eq(1)
        with m.Elif(ends):
            m.d.sync += [self.busy.eq(0), self.clearing.eq(0)]
        return m
