"""Registers, stalls and handshakes, for every streaming block."""

from typing import Any

from amaranth import EnableInserter, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out


def delay(m: Module, value: Any, clocks: int = 1) -> Any:
    """Data, that many clocks later. It needs no reset, since a flag says when it counts."""
    return _chain(m, value, clocks, reset_less=True)


def delay_flag(m: Module, flag: Any, clocks: int = 1) -> Any:
    """A flag, that many clocks later. Reset clears it."""
    return _chain(m, flag, clocks, reset_less=False)


def _chain(m: Module, value: Any, clocks: int, reset_less: bool) -> Any:
    for stage in range(clocks):
        name = getattr(Value.cast(value), "name", "stage").partition("__d")[0]
        register = Signal(value.shape(), name=f"{name}__d{stage + 1}", reset_less=reset_less)
        m.d.sync += register.eq(value)
        value = register
    return value


class SkidBuffer(wiring.Component):
    """Makes `i.ready` a register. One item a clock, latency 0."""

    def __init__(self, shape: Any) -> None:
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        empty = Signal(init=1)
        held = Signal(len(Value.cast(self.i.payload)), reset_less=True)
        with m.If(empty):
            m.d.sync += held.eq(self.i.payload)
        m.d.sync += empty.eq(self.o.ready | ~self.o.valid)
        m.d.comb += [
            self.i.ready.eq(empty),
            self.o.valid.eq(self.i.valid | ~empty),
            self.o.payload.eq(Mux(empty, self.i.payload, held)),
        ]
        return m


class Pipeline:
    """The stallable part of a block. Whatever is put in `m` stands still while the block's output is held up.

    It ends in `give`, and never looks at the output's `ready`. Without `skid`, a stall passes back in the same clock.
    """

    def __init__(self, block: Module, output: Any, skid: int = 1) -> None:
        self.m, self._block, self._output = Module(), block, output
        self.advances = Signal()
        if skid:
            block.submodules.skid = buffer = SkidBuffer(output.payload.shape())
            wiring.connect(block, buffer.o, wiring.flipped(output))
            self._output = buffer.i
        block.d.comb += self.advances.eq(self._output.ready if skid else output.ready | ~output.valid)
        block.submodules.pipeline = EnableInserter(self.advances)(self.m)

    def take(self, source: Any, when: Any = 1) -> Value:
        """Accepts from a stream. For use in `m`, the result says whether an item enters on this clock."""
        self._block.d.comb += source.ready.eq(self.advances & when)
        return source.valid & when

    def give(self, valid: Any, payload: Any) -> None:
        self.m.d.comb += [self._output.valid.eq(valid), self._output.payload.eq(payload)]
