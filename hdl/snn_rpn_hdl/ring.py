"""The queue behind the link's and the sensor's buffers."""

from typing import Any

from amaranth import Module, Signal, Value

from snn_rpn_hdl.memories import Ram
from snn_rpn_hdl.pipeline import delay_flag


class Ring:
    """A queue in block RAM, whose owner may move its pointers back. An item in per 2 clocks, and one out per 3.

    The owner raises `put` only with `room`, and `take` only with `valid`. Items can be taken up to `readable`,
    and are safe from `kept` on: left alone, those follow `written` and `read`, as in a plain FIFO.
    """

    def __init__(self, m: Module, shape: Any, depth: int, pointer_bits: int | None = None) -> None:
        if depth.bit_count() != 1:
            raise ValueError(f"a buffer's depth must be a power of two, not {depth}")
        address_bits = depth.bit_length() - 1
        self.tail: Any = Signal(shape)
        self.head: Any = Signal(shape)
        self.put, self.room, self.full = Signal(), Signal(), Signal()
        self.take, self.valid = Signal(), Signal()
        self.written = Signal(pointer_bits or address_bits + 1)
        self.read = Signal.like(self.written)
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
