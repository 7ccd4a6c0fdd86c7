"""Sums of the values inside the convolution layer, from the design and from the plain model.

A wrong low bit of a potential or of a habit seldom changes a proposal in a bench's short run. It always changes a sum.
"""

from collections import Counter
from collections.abc import Callable
from itertools import product
from typing import Any

from amaranth import Elaboratable, Fragment, Module, Mux, Signal, Value
from amaranth.lib import data, wiring

from snn_rpn_hdl.convolution import Convolution
from snn_rpn_hdl.learner import HABIT, Learner, background_of
from snn_rpn_hdl.neurons import NeuronBank
from snn_rpn_model.plain import convolution as plain
from snn_rpn_model.plain.background import Background, Habit
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Place
from snn_rpn_sim.coverage.probe import Probe
from snn_rpn_sim.parts import parts

CHECKSUMS = data.StructLayout(
    dict.fromkeys(["potential", "current", "least_count", "seen", "margin", *HABIT.members], 32)
)


def summed(make: Callable[[Config], Any]) -> Callable[[Config], Any]:
    """For a bench's CASES, with no lateral excitation: the design adds that at once, and the model in parts."""
    return lambda config: Summed(make(config), config)


class Summed(Elaboratable):
    """A design with one more output, `checksums`, of each neuron that was updated and each visit of the poll."""

    def __init__(self, design: Any, config: Config) -> None:
        self._design, self._config = design, config
        self.signature = wiring.Signature({**design.signature.members, "checksums": wiring.Out(CHECKSUMS)})
        self.checksums = Signal(CHECKSUMS)
        for name in design.signature.members:
            setattr(self, name, getattr(design, name))

    def elaborate(self, platform: Any) -> Module:
        m, monitor = Module(), Module()
        m.submodules.design = fragment = Fragment.get(self._design, platform)
        m.submodules.monitor = monitor
        layer, inside = next(parts(fragment, Convolution))
        probe = Probe(monitor, self._config, inside)
        moves, learner = probe.advances(layer), probe.find(Learner)

        def add(name: str, terms: list[tuple[Value, Value]]) -> None:
            with monitor.If(moves):
                monitor.d.sync += self.checksums[name].eq(self.checksums[name] + sum(Mux(*term, 0) for term in terms))

        banks = [bank for bank, _ in parts(inside, NeuronBank)]
        add("potential", [(bank.updating, bank.present.potential) for bank in banks])  # before it fires and is cleared
        add("current", [(bank.updating, bank.updated.current) for bank in banks])
        add(
            "least_count",
            [(layer.o.valid & layer.o.ready & mark.fired, mark.least_count) for mark in layer.o.payload.marks],
        )
        add("seen", [(learner.valid, learner.seen)])
        add("margin", [(learner.valid, learner.threshold - background_of(learner.habit, learner.median))])
        has_learnt = probe.last(learner.valid, moves, learner.latency)
        for name in HABIT.members:
            add(name, [(has_learnt, learner.new_habit[name])])
        return m


class SummingConvolution(plain.Convolution):
    """The plain model's layer, with the same `checksums`."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.checksums: Counter[str] = Counter()
        self.background = _SummingBackground(config, self.checksums)

    def spike(self, x: int, y: int) -> dict[Place, int]:
        places = list(product(plain.windows_of(self._config.x, x), plain.windows_of(self._config.y, y)))
        self.checksums.update(potential=sum(self._decayed(place).potential for place in places))
        fired = super().spike(x, y)
        self.checksums.update(current=sum(self._neurons[place].current for place in places))
        self.checksums.update(least_count=sum(fired.values()))
        return fired


class _SummingBackground(Background):
    def __init__(self, config: Config, checksums: Counter[str]) -> None:
        super().__init__(config)
        self._checksums = checksums

    def _learn(self, habit: Habit, seen: int, margin: int) -> None:
        super()._learn(habit, seen, margin)
        self._checksums.update(seen=seen, margin=margin, **vars(habit))
