"""The queue behind the link's and the sensor's buffers."""

from amaranth import Module, Signal, Value
from amaranth.hdl import ShapeLike

from snn_rpn_hdl.memories import Ram
from snn_rpn_hdl.stages import delay_flag


class Ring:
    """A queue in block RAM, whose owner may move its pointers back. An item in per 2 clocks, and one out per 3.

    The owner raises `put` only with `room`, and `take` only with `valid`. Items can be taken up to `readable`,
    and are safe from `kept` on: left alone, those follow `written` and `read`, as in a plain FIFO.
    """

    def __init__(self, m: Module, shape: ShapeLike, depth: int, pointer_bits: int | None = None) -> None:
        if depth.bit_count() != 1:
            raise ValueError(f"a buffer's depth must be a power of two, not {depth}")
        address_bits = depth.bit_length() - 1
        self.tail = Signal(shape)  # the item to put in
        self.put = Signal()  # puts it in
        self.room = Signal()  # an item may be put in on this clock
        self.full = Signal()  # every place is taken, as of the clock before
        self.head = Signal(shape)  # the oldest item
        self.valid = Signal()  # there is one
        self.take = Signal()  # takes it out
        self.written = Signal(pointer_bits or address_bits + 1)  # counts the items put in
        self.read = Signal.like(self.written)  # counts the items taken out
        self.readable = Signal.like(self.written)
        self.kept = Signal.like(self.written)
        self.empty = self.read == self.readable

        m.submodules.ram = ram = Ram(depth, len(Value.cast(self.tail)))
        m.d.comb += [
            ram.write.eq(self.put),
            ram.write_address.eq(self.written),
            ram.write_data.eq(self.tail),
            ram.read_address.eq(self.read),
            self.head.eq(ram.read_data),
            self.readable.eq(self.written),
            self.kept.eq(self.read),
            self.room.eq(~self.full & ~delay_flag(m, self.put)),
        ]
        m.d.sync += [
            self.full.eq((self.written - self.kept)[address_bits : len(self.written)].any()),
            self.valid.eq(delay_flag(m, ~self.empty & ~self.take) & ~self.take),
        ]
        for pointer, moves in ((self.written, self.put), (self.read, self.take)):
            with m.If(moves):
                m.d.sync += pointer.eq(pointer + 1)
