"""A stream stage that no signal passes straight through."""

from amaranth import Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.hdl import ShapeLike
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out


class RegisterSlice(wiring.Component):
    """Every output is a register. One item a clock, latency 1. It is empty whenever `o.valid` is low.

    `i.ready` is low in reset, and from a clock after `open` falls. If `valid_is_late`, it steers no data register,
    so the payload may change while `o.valid` is low.
    """

    def __init__(self, shape: ShapeLike, valid_is_late: bool = False) -> None:
        self._valid_is_late = valid_is_late
        super().__init__(
            {
                "i": In(stream.Signature(shape)),  # items in
                "o": Out(stream.Signature(shape)),  # the same items, in order
                "open": In(1, init=1),  # items may be taken
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, holding = Module(), Signal()
        held, given = (Signal(len(Value.cast(self.i.payload)), reset_less=True, name=n) for n in ("held", "given"))
        waiting, moves = holding | (self.i.valid & self.i.ready), self.o.ready | ~self.o.valid
        with m.If(~holding):
            m.d.sync += held.eq(self.i.payload)
        with m.If(moves):
            m.d.sync += self.o.valid.eq(waiting)
        with m.If(moves if self._valid_is_late else moves & waiting):
            m.d.sync += given.eq(Mux(holding, held, self.i.payload))
        m.d.sync += [holding.eq(waiting & ~moves), self.i.ready.eq(self.open & (moves | ~waiting))]
        m.d.comb += self.o.payload.eq(given)
        return m
