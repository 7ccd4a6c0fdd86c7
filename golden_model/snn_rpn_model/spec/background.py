"""The constants and the table with which the network learns its background. docs/background.md explains the rules.

A *level* is the top bits of a neuron's current. The background of a neuron is the level that is usual for it.
"""

import math
from typing import NamedTuple

from snn_rpn_model.spec.config import FRACTION_BITS, Config
from snn_rpn_model.spec.geometry import scattering_step

LEVEL_BITS = 9
MAX_LEVEL = 2**LEVEL_BITS - 1
GRADE_BITS = 6  # the top bits of a level, which choose its row of the table
GRADE_SHIFT = LEVEL_BITS - GRADE_BITS
THRESHOLD_BITS = LEVEL_BITS + 1  # so that a threshold can lie above any potential
THRESHOLD_SHIFT = 1  # low bits of a threshold that are always 0, and so are left out of the table
STORED_THRESHOLD_BITS = THRESHOLD_BITS - THRESHOLD_SHIFT
STREAK_BITS = 6
MISS_COST = 4  # steady visits that are undone by one swing, or by one quiet visit once it has settled
ROUND_US = 32_768  # in which the poll visits every neuron once
SATURATED_SHARE = 2 / 3  # of the most that a window can show: above it, no object stands out


class Allowance(NamedTuple):
    """What a background of one grade accounts for."""

    threshold: int  # as a level: a neuron must reach this potential to fire; above the grade
    least_count: int  # the least count of a bin that the background does not explain; never 0


class Poll(NamedTuple):
    """Each tick, the poll reads the current of some neurons, which are scattered over the whole layer."""

    visits: int  # in a tick
    step: int  # from one neuron to the next, in raster order and around the end
    median_fraction_bits: int  # so that one tick can move the median by about half of a threshold's margin


def poll(config: Config) -> Poll:
    columns, neurons = config.x.neurons, config.neurons
    visits = max(round(neurons * config.tick_us / ROUND_US), 1)
    step = round(config.y.neurons * (math.sqrt(2) - 1)) * columns + scattering_step(columns)
    while math.gcd(step, neurons) > 1:
        step += columns
    return Poll(visits, step % neurons, max(round(math.log2(visits)) + 1, 4))


def level_shift(config: Config) -> int:
    """From a current to its level, whose range holds a spike from every pixel of a window."""
    return max((config.window**2 - 1).bit_length() + FRACTION_BITS - LEVEL_BITS, 0)


def hz_per_level(config: Config) -> float:
    """The spikes a second, from each pixel of a window, that hold its neuron one level higher."""
    return _spikes_per_level(config) / config.window**2 / (config.tau_g_ms / 1000)


def learning_visits(config: Config) -> int:
    """The steady visits after which a neuron's own level counts as its background; 0 for never."""
    round_us = config.neurons / poll(config).visits * config.tick_us
    return min(math.ceil(config.learn_ms * 1000 / round_us), 2**STREAK_BITS - 1)


def least_count_bits(config: Config) -> int:
    return config.count_bits if config.adapts and config.bins else 1


def allowance_table(config: Config) -> list[Allowance]:
    """By grade."""
    return [_allowance(config, grade) for grade in range(2**GRADE_BITS)] if config.adapts else []


def saturation_level(config: Config) -> int:
    """The background at which a neuron, or the counts of its cell, have too little room left for an object."""
    most_spikes = min(_most_spikes(config), MAX_LEVEL * _spikes_per_level(config))
    if config.bins:
        most_spikes = min(most_spikes, 2**config.count_bits / _counts_per_spike(config))
    return math.ceil(SATURATED_SHARE * most_spikes / _spikes_per_level(config))


def _allowance(config: Config, grade: int) -> Allowance:
    """The variance is Campbell's, less a part for the dead time, which makes busy pixels regular."""
    tau_m, tau_g, spikes_per_level = config.tau_m_ms, config.tau_g_ms, _spikes_per_level(config)
    spikes = (grade + 0.5) * 2**GRADE_SHIFT * spikes_per_level
    variance = spikes * tau_g / (2 * (tau_g + tau_m)) * max(1 - spikes / _most_spikes(config) / 2, 0.5)
    # A long frame gives noise more tries.
    deviations = config.deviations + 0.45 * max(math.log2(config.frame_ms / (tau_g + tau_m)), 0)
    deviation, middle, top = (
        math.sqrt(variance) / spikes_per_level,
        spikes / spikes_per_level,
        (grade + 1) << GRADE_SHIFT,
    )
    # In a large window a grade is wider than the noise, and a level at its top must be as safe as the others.
    threshold = max(middle + deviations * deviation, top + max(deviations - 0.5, 0) * deviation)
    stored_threshold = min(round(threshold / 2**THRESHOLD_SHIFT), 2**STORED_THRESHOLD_BITS - 1)
    least_count = min(round(spikes * _counts_per_spike(config)) + 1, 2 ** least_count_bits(config) - 1)
    return Allowance(stored_threshold << THRESHOLD_SHIFT, least_count)


def _spikes_per_level(config: Config) -> float:
    return 2 ** level_shift(config) / config.weight_code


def _most_spikes(config: Config) -> float:
    """The mean current, in spikes, of a window whose pixels all fire as often as they can."""
    dead_ms = config.dead_ticks * config.tick_us / 1000
    return config.window**2 * config.tau_g_ms / dead_ms if dead_ms else math.inf


def _counts_per_spike(config: Config) -> float:
    """What a bin counts in a frame, for each spike of its neuron's mean current."""
    return config.frame_ms / config.tau_g_ms * config.bin_px * config.stride / config.window**2
