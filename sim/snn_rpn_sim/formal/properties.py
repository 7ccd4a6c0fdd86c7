"""What a proof is written with."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, ClockDomain, Fragment, Module, Mux, Signal, Value
from amaranth.back import rtlil
from amaranth.lib.wiring import In

from snn_rpn_hdl.stages import delay, delay_flag
from snn_rpn_sim.parts import parts


class Properties:
    """Memories power up holding anything. A reset may come on any clock, unless the proof has a `bound`."""

    def __init__(self) -> None:
        self.m = Module()
        self.claims: dict[str, Value] = {}
        self.bounds: dict[str, int | None] = {}  # by claim
        self.covers: dict[str, Value] = {}
        self._assumptions: list[Value] = []
        self.bound: int | None = None  # clocks to search, for claims that are too hard to prove for ever
        self._free: list[Value] = []
        self._fragments: list[Fragment] = []

    def add(self, block: Any, **tied: Any) -> Any:
        """Every input of the block is free on every clock, but for `tied` ports. Those tied to None are left open."""
        self._fragments.append(Fragment.get(block, None))  # now, while any constants of the HDL are patched
        self.m.submodules += self._fragments[-1]
        self.m.d.comb += [getattr(block, name).eq(value) for name, value in tied.items() if value is not None]
        for path, member, port in block.signature.flatten(block):
            if member.flow == In and path[0] not in tied and isinstance(Value.cast(port), Signal):
                self.m.d.comb += port.eq(self.any(len(Value.cast(port))))
        return block

    def find(self, kind: type) -> Any:
        """The first such component inside the blocks, for its ports to be watched."""
        return next(part for fragment in self._fragments for part, _ in parts(fragment, kind))

    def any(self, shape: Any = 1) -> Any:
        """A value that the prover picks anew on every clock."""
        signal = Signal(shape, name=f"any{len(self._free)}")
        self._free.append(Value.cast(signal))
        return signal

    def constant(self, shape: Any) -> Any:
        """A value that the prover picks once."""
        signal, kept, picked = Signal(shape), Signal(shape, reset_less=True), Signal(reset_less=True)
        self.m.d.comb += signal.eq(Mux(picked, kept, self.any(shape)))
        self.m.d.sync += [kept.eq(signal), picked.eq(1)]
        return signal

    def assume(self, condition: Value) -> None:
        self._assumptions.append(condition.bool())

    def claim(self, name: str, holds: Value, when: Any = 1, bound: int | None = None) -> None:
        assert name not in self.claims
        self.bounds[name] = bound or self.bound
        self.claims[name] = holds.bool() | (when == 0)

    def cover(self, name: str, happens: Value) -> None:
        """Must be reachable, which shows that the assumptions leave the claims something to say."""
        assert name not in self.covers
        self.covers[name] = happens.bool()

    def past(self, value: Any) -> Any:
        return delay(self.m, Value.cast(value))

    def was(self, flag: Value, clocks: int = 1) -> Value:
        """Low just after a reset."""
        return delay_flag(self.m, flag, clocks)

    def to_rtlil(self) -> str:
        """The module `top`. Its output has a bit for each claim, high if that is broken, then one for each cover."""
        m, clock, reset = self.m, Signal(name="clock"), 0 if self.bound else self.any()
        m.domains.sync = domain = ClockDomain()
        excused = Signal(reset_less=True)
        counts = ~domain.rst & ~excused & Cat(self._assumptions).all()
        sought = [*(~holds for holds in self.claims.values()), *self.covers.values()]
        found = Signal(len(sought), name="found")
        m.d.sync += excused.eq(excused | ~(domain.rst | Cat(self._assumptions).all()))
        m.d.comb += [
            domain.clk.eq(clock),
            domain.rst.eq(reset),
            found.eq(Cat(counts & condition for condition in sought)),
        ]
        return rtlil.convert(m, ports=[clock, *self._free, found], emit_src=False)


Proof = Callable[[Properties], object]


def bounded(clocks: int, proof: Proof) -> Proof:
    def search(p: Properties) -> None:
        p.bound = clocks
        proof(p)

    return search
