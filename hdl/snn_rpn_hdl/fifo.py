"""Queues that take and give an item on every clock. Their owners see to it that there is room."""

from amaranth import Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.hdl import ShapeLike
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.memories import UNINITIALISED, BankedRam
from snn_rpn_hdl.stages import delay_flag


def tally(m: Module, count: Signal, up: Value, down: Value) -> None:
    with m.If(up ^ down):
        m.d.sync += count.eq(count + Mux(up, 1, -1))


class ShortFifo(wiring.Component):
    """In logic, with latency 1. Its depth is a power of two."""

    def __init__(self, shape: ShapeLike, depth: int) -> None:
        self._depth = depth
        super().__init__(
            {
                "i": In(stream.Signature(shape, always_ready=True)),  # items in
                "o": Out(stream.Signature(shape)),  # the same items, in order
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, depth = Module(), self._depth
        m.submodules[UNINITIALISED] = memory = Memory(shape=len(Value.cast(self.i.payload)), depth=depth, init=[])
        writer, reader = memory.write_port(), memory.read_port(domain="comb")
        behind_first = Signal(range(-1, depth), init=-1)  # its sign says that there is no first
        takes = self.o.valid & self.o.ready
        tally(m, behind_first, self.i.valid, takes)
        m.d.comb += [
            writer.en.eq(self.i.valid),
            writer.addr.eq(_pointer(m, depth, self.i.valid)),
            writer.data.eq(self.i.payload),
            reader.addr.eq(_pointer(m, depth, takes)),
            self.o.payload.eq(reader.data),
            self.o.valid.eq(~behind_first[-1]),
        ]
        return m


class Fifo(wiring.Component):
    """In block RAM, whose depth is a power of two. A short queue behind it holds the words read ahead."""

    READ_AHEAD = 16

    def __init__(self, shape: ShapeLike, depth: int) -> None:
        self._depth = depth
        super().__init__(
            {
                "i": In(stream.Signature(shape, always_ready=True)),  # items in
                "o": Out(stream.Signature(shape)),  # the same items, in order
                "behind_first": Out(range(-1, depth), init=-1),  # one less than the items in the RAM
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, depth = Module(), self._depth
        m.submodules.ram = ram = BankedRam(depth, len(Value.cast(self.i.payload)))
        m.submodules.read_ahead = read_ahead = ShortFifo(self.i.payload.shape(), self.READ_AHEAD)
        wiring.connect(m, read_ahead.o, wiring.flipped(self.o))
        spare_reads = Signal(range(-1, self.READ_AHEAD), init=self.READ_AHEAD - 1)
        reads = ~self.behind_first[-1] & ~spare_reads[-1]
        tally(m, self.behind_first, self.i.valid, reads)
        tally(m, spare_reads, delay_flag(m, self.o.valid & self.o.ready), reads)
        m.d.comb += [
            ram.write.eq(self.i.valid),
            ram.write_address.eq(_pointer(m, depth, self.i.valid)),
            ram.write_data.eq(self.i.payload),
            ram.read_address.eq(_pointer(m, depth, reads)),
            read_ahead.i.valid.eq(delay_flag(m, reads, ram.latency)),
            read_ahead.i.payload.eq(ram.read_data),
        ]
        return m


def _pointer(m: Module, depth: int, moves: Value) -> Signal:
    pointer = Signal(range(depth))
    with m.If(moves):
        m.d.sync += pointer.eq(pointer + 1)
    return pointer
