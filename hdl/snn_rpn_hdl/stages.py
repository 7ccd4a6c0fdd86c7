"""Pipelines that align themselves: a value knows its stage, and gets its registers when a later stage asks for it.

    entry = Stage()
    adding = entry.next()
    pipe = Pipeline(m)
    a, b = pipe.data(self.a, entry), pipe.data(self.b, entry)
    total = pipe.data(a.at(adding) + b.at(adding), adding)
    m.d.comb += self.total.eq(total.at(adding.next()))

A block names its stages in `__init__`, each from the one before, so that its parent can read them.
"""

from dataclasses import dataclass, field, replace

from amaranth import Module, Signal, Value
from amaranth.hdl import ValueLike


@dataclass(frozen=True, order=True)
class Stage:
    """A place in a pipeline, `clock` registers from its entry. Subtracting two gives the clocks between them."""

    clock: int = 0
    fast_clock: bool = field(default=True, compare=False)  # whether `next_if_fast` inserts a register

    def after(self, clocks: int) -> "Stage":
        """Where the result of a part with this latency arrives."""
        return replace(self, clock=self.clock + clocks)

    def next(self) -> "Stage":
        return self.after(1)

    def next_if_fast(self) -> "Stage":
        """Behind a register that only a fast clock needs. With a slow clock, this same stage."""
        return self.next() if self.fast_clock else self

    def previous(self) -> "Stage":
        return self.after(-1)

    def __sub__(self, earlier: "Stage") -> int:
        return self.clock - earlier.clock


class Staged:
    """A value that belongs to the item in one stage. `Pipeline.data` and `Pipeline.flag` make these."""

    def __init__(self, registers: Module, value: ValueLike, stage: Stage, resets: bool) -> None:
        self.stage = stage
        self._registers, self._resets = registers, resets
        self._copies = [value]  # one for each stage from its own on, shared by all uses

    def at(self, stage: Stage) -> ValueLike:
        """The value that belongs to the item in this stage. It keeps its shape, so a struct keeps its fields."""
        clocks = stage - self.stage
        if clocks < 0:
            raise ValueError(f"a value of stage {self.stage.clock} is not ready in stage {stage.clock}")
        while len(self._copies) <= clocks:
            self._copies.append(_register(self._registers, self._copies[-1], self._resets))
        return self._copies[clocks]


class Pipeline:
    """Holds the registers between the stages of a module."""

    def __init__(self, m: Module) -> None:
        # In a module of their own, they move on every clock even if they were first asked for under an `m.If`.
        m.submodules.stages = self._registers = Module()

    def data(self, value: ValueLike, stage: Stage) -> Staged:
        """Its registers need no reset, since a flag says when it counts."""
        return Staged(self._registers, value, stage, resets=False)

    def flag(self, flag: ValueLike, stage: Stage) -> Staged:
        """Reset clears its registers."""
        return Staged(self._registers, flag, stage, resets=True)


def delay(m: Module, value: ValueLike, clocks: int = 1) -> ValueLike:
    """Data that belongs to no item of a pipeline, that many clocks later. It has no reset."""
    for _ in range(clocks):
        value = _register(m, value, resets=False)
    return value


def delay_flag(m: Module, flag: ValueLike, clocks: int = 1) -> ValueLike:
    """A flag that belongs to no item of a pipeline, that many clocks later. Reset clears it."""
    for _ in range(clocks):
        flag = _register(m, flag, resets=True)
    return flag


def _register(m: Module, value: ValueLike, resets: bool) -> ValueLike:
    """In the waves, `x` is followed by `x__d1`, `x__d2` and so on."""
    name, _, clocks = getattr(Value.cast(value), "name", "stage").partition("__d")
    number = int(clocks) + 1 if clocks.isdigit() else 1
    register = Signal(value.shape(), name=f"{name}__d{number}", reset_less=not resets)
    m.d.sync += register.eq(value)
    return register
