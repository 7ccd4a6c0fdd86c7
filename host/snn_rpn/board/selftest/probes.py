"""A few spikes, with the threshold right at the potential that they bring about, so that its last bit shows.

The model alone says what a board must send. The neuron here only serves to choose probes, and to name a fault.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from snn_rpn_model.plain.rounding import rounded
from snn_rpn_model.spec.background import STORED_THRESHOLD_BITS, THRESHOLD_SHIFT, level_shift
from snn_rpn_model.spec.config import FRACTION_BITS, Config
from snn_rpn_model.spec.tables import COEFFICIENT_BITS, Decay, decay_table

STORED = ("potential", "current", "stamp")  # in a neuron's word of memory


class Stuck(NamedTuple):
    """One bit of a neuron's word, of its coefficients or allowance, or the mark that says that it fired."""

    field: str
    bit: int
    level: int


def stuck_bits(config: Config) -> list[Stuck]:
    widths = {"potential": config.state_bits, "current": config.state_bits, "stamp": config.stamp_bits, "mark": 1}
    widths |= dict.fromkeys(Decay._fields, COEFFICIENT_BITS) | {"allowance": STORED_THRESHOLD_BITS * config.adapts}
    return [Stuck(field, bit, level) for field, width in widths.items() for bit in range(width) for level in (0, 1)]


def _read(stuck: Stuck | None, field: str, value: int) -> int:
    return value & ~(1 << stuck.bit) | stuck.level << stuck.bit if stuck and stuck.field == field else value


@dataclass(frozen=True)
class Probe:
    config: Config  # whose threshold is still to be set
    ticks: list[int]  # of the spikes that a neuron gets, from 0

    @cached_property
    def edges(self) -> tuple[Config, Config]:
        """With the highest threshold that a sound neuron reaches, and with the lowest that it does not."""
        reached, missed = (replace(self.config, threshold=(self._peak + more) / 2**FRACTION_BITS) for more in (0, 1))
        return reached, missed

    def firings(self, stuck: Stuck | None = None) -> tuple[bool, ...]:
        """Whether the neuron is reported, at each of `edges`."""
        allowance = _read(stuck, "allowance", 0) << THRESHOLD_SHIFT + level_shift(self.config)
        peak = self._highest_potential(stuck)
        return tuple(bool(_read(stuck, "mark", peak >= max(self._peak + more, allowance))) for more in (0, 1))

    @property
    def has_edges(self) -> bool:
        return 0 < self._peak < self.config.state_max

    @cached_property
    def _peak(self) -> int:
        return self._highest_potential(None)

    @cached_property
    def _decay(self) -> list[Decay]:
        return decay_table(self.config)

    def _highest_potential(self, stuck: Stuck | None) -> int:
        config, potential, peak = self.config, 0, 0
        current = config.weight_code
        for stamp, now in pairwise(self.ticks):
            age = (now - _read(stuck, "stamp", stamp)) % 2**config.stamp_bits
            entry = self._decay[age] if age < config.horizon_ticks else Decay(0, 0, 0)
            leak, charge, fade = (_read(stuck, field, code) for field, code in entry._asdict().items())
            potential, current = _read(stuck, "potential", potential), _read(stuck, "current", current)
            potential = min(rounded(leak * potential + charge * current), config.state_max)
            current = min(rounded(fade * current) % 2**config.state_bits + config.weight_code, config.state_max)
            peak = max(peak, potential)
        return peak


def random_probes(config: Config, spikes: int, seed: int) -> Iterator[Probe]:
    """Without end. Slow neurons keep an early error until the last spike."""
    rng, horizon_ms = np.random.default_rng(seed), config.horizon_ticks * config.tick_us / 1000
    while True:
        tau_m_ms, tau_g_ms = rng.uniform(0.2, 1, 2) * horizon_ms
        weight = rng.uniform(0.05, 0.8) * config.state_max / 2**FRACTION_BITS
        gaps = rng.integers(1, config.horizon_ticks * 5 // 8, spikes - 1)
        settings = replace(config, tau_m_ms=tau_m_ms, tau_g_ms=tau_g_ms, weight=weight)
        probe = Probe(settings, [0, *np.cumsum(gaps).tolist()])
        if probe.has_edges:
            yield probe


def covering(candidates: list[Probe]) -> Iterator[Probe]:
    """A few of them that between them show each stuck bit of a neuron's word, as far as any does."""
    faults = [stuck for stuck in stuck_bits(candidates[0].config) if stuck.field in STORED]
    shown = [{stuck for stuck in faults if probe.firings(stuck) != probe.firings()} for probe in candidates]
    while any(shown):
        best = max(shown, key=len)
        yield candidates[shown.index(best)]
        shown = [others - best for others in shown]
