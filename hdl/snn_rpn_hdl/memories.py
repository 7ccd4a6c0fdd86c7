"""Plain one-read, one-write memories, which every vendor's tools infer."""

from amaranth import Array, Elaboratable, Fragment, Module, Mux, Shape, Signal, Value
from amaranth.build import Platform
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.stages import Pipeline, Stage, delay
from snn_rpn_model.upstream import components

# Memories of this name are cleared by logic after reset, so the tool flows drop their initial contents.
UNINITIALISED = "uninitialised"
TABLE_LATENCY = 1
IN_LOGIC = {"ram_style": "distributed"}  # for a memory too small to deserve one of a full chip's RAM blocks


class Ram(wiring.Component):
    """Gives a word `latency` clocks after its address. A read sees the writes of earlier clocks.

    A read of the word that is being written may give anything.
    """

    latency = 2
    interval = 1  # clocks from one read to the next
    _output_clocks = 1  # at 100 MHz, a block RAM's output is too slow to feed logic

    def __init__(self, depth: int, width: int, attrs: dict[str, str] | None = None) -> None:
        self.depth, self.width, self._attrs = depth, width, attrs
        self.bank_depth = depth  # with `write_all`, this many writes reach every word
        address = max((depth - 1).bit_length(), 1)
        super().__init__(
            {
                "read_address": In(address),  # read on every clock
                "read_data": Out(width),  # the word that was there
                "write": In(1),  # writes on this clock
                "write_address": In(address),  # where to write
                "write_data": In(width),  # what to write
                "write_all": In(1),  # in a memory of several banks, the write goes to the same place in each
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules[UNINITIALISED] = memory = Memory(
            shape=self.width, depth=max(self.depth, 2), init=[], attrs=self._attrs
        )
        writer, reader = memory.write_port(), memory.read_port()
        m.d.comb += [
            writer.en.eq(self.write),
            writer.addr.eq(self.write_address),
            writer.data.eq(self.write_data),
            reader.addr.eq(self.read_address),
            self.read_data.eq(delay(m, reader.data, self._output_clocks)),
        ]
        return m


class BareRam(Ram):
    """For a slow clock."""

    latency = 1
    _output_clocks = 0


class _SplitRam(Ram):
    """Several memories with registers around them, to hold 100 MHz."""

    MUX_BITS = 3  # of the bank's number, resolved per clock

    def _assemble(self, banks: list[Ram], number: slice, within: slice, far_apart: bool) -> None:
        """The two slices are the bits of an address that choose a bank, and a word in it."""
        self._banks, self._number, self._within, self.bank_depth = banks, number, within, banks[0].depth
        self._select_starts = range(0, (len(banks) - 1).bit_length(), self.MUX_BITS)
        self._bank_stage = Stage().next()
        self._read_stage = self._bank_stage.after(banks[0].latency)
        # A clock to cross the chip lets each bank's output register stay beside it.
        self._select_stage = self._read_stage.next() if far_apart else self._read_stage
        self.latency = self._select_stage.after(len(self._select_starts)).clock

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        pipe, entry = Pipeline(m), Stage()
        read_address = pipe.data(self.read_address[self._within], entry)
        write_address = pipe.data(self.write_address[self._within], entry)
        write_data = pipe.data(self.write_data, entry)
        words = []
        for number, bank in enumerate(self._banks):
            m.submodules[f"bank{number}"] = bank
            write = pipe.flag(self.write & (self.write_all | (self.write_address[self._number] == number)), entry)
            m.d.comb += [
                bank.write.eq(write.at(self._bank_stage)),
                bank.write_address.eq(write_address.at(self._bank_stage)),
                bank.write_data.eq(write_data.at(self._bank_stage)),
                bank.read_address.eq(read_address.at(self._bank_stage)),
            ]
            words.append(pipe.data(bank.read_data, self._read_stage))

        stage, group = self._select_stage, 1 << self.MUX_BITS
        for start in self._select_starts:
            select = pipe.data(self.read_address[self._number][start : start + self.MUX_BITS], entry).at(stage)
            choices = [word.at(stage) for word in words]
            words = [pipe.data(Array(choices[n : n + group])[select], stage) for n in range(0, len(choices), group)]
            stage = stage.next()
        m.d.comb += self.read_data.eq(words[0].at(stage))
        return m


class BankedRam(_SplitRam):
    """A deep memory, cut into banks of one RAM block."""

    MAX_BANKS = 48
    WIDE_BANK_BITS = 9  # of the address in a bank that is over 18 bits wide
    SMALL_BANK_BITS = 4608  # a quarter of a block

    def __init__(self, depth: int, width: int, attrs: dict[str, str] | None = None) -> None:
        super().__init__(depth, width, attrs)
        bits = 11 if width <= 9 else 10 if width <= 18 else self.WIDE_BANK_BITS  # shapes of an 18 kbit block
        while depth > self.MAX_BANKS << bits:
            bits += 1
        depths = [min(depth - start, 1 << bits) for start in range(0, depth, 1 << bits)]
        self._is_split = len(depths) > 1
        if self._is_split:
            is_many = len(depths) > 4
            spares_a_block = is_many and depths[-1] * width <= self.SMALL_BANK_BITS
            banks = [Ram(words, width, attrs) for words in depths[:-1]]
            banks.append(Ram(depths[-1], width, IN_LOGIC if spares_a_block else attrs))
            self._assemble(banks, slice(bits, None), slice(bits), far_apart=is_many)

    def elaborate(self, platform: Platform | None) -> Module:
        return super().elaborate(platform) if self._is_split else Ram.elaborate(self, platform)


class InterleavedRam(_SplitRam):
    """Neighbouring words lie in different banks, so that one write can reach `WAYS` of them."""

    WAYS = 8

    def __init__(self, depth: int, width: int, bank: type[Ram] = BankedRam) -> None:
        super().__init__(depth, width)
        bits = self.WAYS.bit_length() - 1
        banks = [bank(-(-depth // self.WAYS), width) for _ in range(self.WAYS)]
        self._assemble(banks, slice(bits), slice(bits, None), far_apart=True)


class SinglePortRam(Ram):
    """Reads and writes take turns on one port, as in the iCE40's SPRAM. A write must not share a clock with a read."""

    latency = 1
    interval = 2

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules[UNINITIALISED] = memory = Memory(shape=self.width, depth=self.depth, init=[], attrs=self._attrs)
        writer, reader = memory.write_port(), memory.read_port()
        address = Mux(self.write, self.write_address, self.read_address)
        m.d.comb += [
            writer.en.eq(self.write),
            writer.addr.eq(address),
            writer.data.eq(self.write_data),
            reader.en.eq(~writer.en),
            reader.addr.eq(address),
            self.read_data.eq(reader.data),
        ]
        return m


def table_write(depth: int, width: int) -> wiring.Signature:
    return wiring.Signature(
        {
            "enable": Out(1),  # writes on this clock
            "address": Out(range(depth)),  # of the entry
            "data": Out(width),  # its new value
        }
    )


def table_lookup(
    block: Module,
    name: str,
    contents: list[int],
    write: wiring.PureInterface,
    index: Value,
    enable: Value,
    attrs: dict[str, str] | None = None,
) -> Signal:
    """A table that the host can rewrite, even while the pipeline that reads it stands still."""
    block.submodules[name] = memory = Memory(shape=len(write.data), depth=len(contents), init=contents, attrs=attrs)
    writer, reader = memory.write_port(), memory.read_port()
    block.d.comb += [
        writer.en.eq(write.enable),
        writer.addr.eq(write.address),
        writer.data.eq(write.data),
        reader.en.eq(enable),
        reader.addr.eq(index),
    ]
    return reader.data


def memory_bits(design: Elaboratable) -> dict[str, int]:
    """The size of every memory in an elaborated design, by its path."""
    bits = {}
    for path, component, _ in components(Fragment.get(design, None)):
        if isinstance(component, Memory):
            plain_path = ".".join(name for name in path if name not in ("pipeline", UNINITIALISED))
            bits[plain_path] = component.depth * Shape.cast(component.shape).width
    return bits
