"""Functional coverage: monitors beside a block note which corner cases really happen inside it."""

from collections.abc import Callable
from typing import Any

from amaranth import Elaboratable, Fragment, Module, Signal
from amaranth.lib import wiring

from snn_rpn_model.spec.config import Config
from snn_rpn_sim.coverage.corners import CORNERS
from snn_rpn_sim.coverage.probe import Probe
from snn_rpn_sim.parts import parts

__all__ = ["CORNERS", "names", "watched"]


def watched(make: Callable[[Config], Any]) -> Callable[[Config], Any]:
    """For a bench's CASES."""
    return lambda config: Watched(make(config), config)


class Watched(Elaboratable):
    """A design with one more output, `covered`. Its bit for each of CORNERS rises for good, and outlives resets."""

    def __init__(self, design: Any, config: Config) -> None:
        self._design, self._config = design, config
        self.signature = wiring.Signature({**design.signature.members, "covered": wiring.Out(len(CORNERS))})
        self.covered = Signal(len(CORNERS))
        for name in design.signature.members:
            setattr(self, name, getattr(design, name))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.design = fragment = Fragment.get(self._design, platform)
        for bit, (kind, cases) in zip(self.covered, CORNERS.values(), strict=True):
            for block, inside in parts(fragment, kind):
                if conditions := cases(Probe(m, self._config, inside), block):
                    seen = Signal(len(conditions), reset_less=True)
                    for flag, condition in zip(seen, conditions, strict=True):
                        with m.If(condition):
                            m.d.sync += flag.eq(1)
                    m.d.comb += bit.eq(seen.all())
        return m


def names(covered: str) -> set[str]:
    """The corners that a value of `covered`, in binary, stands for. An unknown bit is no hit."""
    return {name for name, bit in zip(CORNERS, reversed(covered), strict=True) if bit == "1"}
