"""A few spikes, with the threshold right at the potential that they bring about, so that its last bit shows.

The model alone says what a board must send. The neuron here only serves to choose probes, and to name a fault.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.plain.rounding import rounded
from snn_rpn_model.spec.background import STORED_THRESHOLD_BITS, THRESHOLD_SHIFT, level_shift
from snn_rpn_model.spec.config import FRACTION_BITS, Config
from snn_rpn_model.spec.tables import COEFFICIENT_BITS, Decay, decay_table

STORED = ("potential", "current", "stamp")  # in a neuron's word of memory
PRODUCTS = ("leak × potential", "charge × current", "fade × current")
SPIKES = 5
CANDIDATE_TRAINS, CANDIDATE_WEIGHTS = 12, 2048


class Stuck(NamedTuple):
    """One bit of a neuron's word, of a coefficient, a product or its allowance, or the mark that says that it fired."""

    field: str
    bit: int
    level: int


def stuck_bits(config: Config) -> list[Stuck]:
    widths = {"potential": config.state_bits, "current": config.state_bits, "stamp": config.stamp_bits, "mark": 1}
    widths |= dict.fromkeys(Decay._fields, COEFFICIENT_BITS) | {"allowance": STORED_THRESHOLD_BITS * config.adapts}
    widths |= dict.fromkeys(PRODUCTS, config.state_bits + COEFFICIENT_BITS)
    return [Stuck(field, bit, level) for field, width in widths.items() for bit in range(width) for level in (0, 1)]


def _read(stuck: Stuck | None, field: str, value: Any) -> Any:
    return value & ~(1 << stuck.bit) | stuck.level << stuck.bit if stuck and stuck.field == field else value


@dataclass(frozen=True)
class Probe:
    config: Config  # whose threshold is still to be set
    ticks: list[int]  # of the spikes that a neuron gets, from 0

    @cached_property
    def edges(self) -> list[Config]:
        """With the highest threshold that a sound neuron reaches, and with the lowest that it does not."""
        peak = int(self.peak())
        return [self.at_threshold(peak), self.at_threshold(peak + 1)]

    def at_threshold(self, code: int) -> Config:
        return replace(self.config, threshold=code / 2**FRACTION_BITS)

    def peak(self, stuck: Stuck | None = None, weight: NDArray | None = None) -> Any:
        """The highest threshold at which the neuron is reported, or 0; for each `weight`, if they are given."""
        config, full = self.config, self.config.state_max
        added = config.weight_code if weight is None else weight
        ages = [(now - _read(stuck, "stamp", then)) % 2**config.stamp_bits for then, now in pairwise(self.ticks)]
        potential = current = peak = 0 * added
        for age in (config.horizon_ticks, *ages):
            is_awake = age < config.horizon_ticks
            entry = self._decay[age * is_awake]
            leak, charge, fade = (_read(stuck, field, code) for field, code in entry._asdict().items())
            potential = _read(stuck, "potential", potential) * is_awake
            current = _read(stuck, "current", current) * is_awake
            products = (leak * potential, charge * current, fade * current)
            left, gained, faded = (_read(stuck, *product) for product in zip(PRODUCTS, products, strict=True))
            potential = np.minimum(rounded(left + gained) & 2 * full + 1, full)
            current = np.minimum((rounded(faded) & full) + added, full)
            peak = np.maximum(peak, potential)
        if stuck and stuck.field == "mark":
            return stuck.level * full
        return peak * (peak >= _read(stuck, "allowance", 0) << THRESHOLD_SHIFT + level_shift(config))

    @cached_property
    def _decay(self) -> list[Decay]:
        return decay_table(self.config)


def probes_for(config: Config, fields: tuple[str, ...]) -> Iterator[Probe]:
    """A few that between them show each stuck bit of these fields, as far as any of many random ones does.

    A product's low bits show only where a rounding is about to tip, so most of the candidates differ just in weight.
    """
    rng, horizon_ms = np.random.default_rng(0), config.horizon_ticks * config.tick_us / 1000
    weights = rng.integers(1, config.state_max, CANDIDATE_WEIGHTS)
    faults, trains, columns = [stuck for stuck in stuck_bits(config) if stuck.field in fields], [], []
    for number in range(CANDIDATE_TRAINS):
        tau_m_ms, tau_g_ms = rng.uniform(0.2, 1, 2) * horizon_ms  # slow neurons keep an early error to the last spike
        gaps = rng.integers(1, config.horizon_ticks * 5 // 8, SPIKES - 1)
        if number % 2:
            gaps[-1] = 1  # so that a high potential meets a coefficient near 1
        train = Probe(replace(config, tau_m_ms=tau_m_ms, tau_g_ms=tau_g_ms), [0, *np.cumsum(gaps).tolist()])
        sound = train.peak(None, weights)
        has_edges = (sound > 0) & (sound < config.state_max)
        trains.append(train)
        columns.append([has_edges & (train.peak(stuck, weights) != sound) for stuck in faults])
    shown = np.hstack(columns)  # by fault and candidate
    while shown.any():
        best = int(shown.sum(axis=0).argmax())
        train, weight = trains[best // len(weights)], weights[best % len(weights)] / 2**FRACTION_BITS
        yield Probe(replace(train.config, weight=weight), train.ticks)
        shown = shown[~shown[:, best]]
