"""The background that the convolution's neurons learn: the fast twin of `plain.background`, which gives the reasons."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn_model.branchless import choose
from snn_rpn_model.spec import background as spec
from snn_rpn_model.spec.alarms import least_saturated_visits
from snn_rpn_model.spec.background import GRADE_SHIFT, LEVEL_BITS, MAX_LEVEL, MISS_COST, THRESHOLD_BITS
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spikes import neuron_pitch

# In the order of the poll, so that it reads them in a row. `background` is the level if that is settled, or else 0.
HABIT = np.dtype([("place", np.uint32), *((name, np.int16) for name in ("level", "streak", "settled", "background"))])
SENSOR = np.dtype([(name, np.int64) for name in ("next", "estimate", "median", "saturated", "saturated_frames")])


class Rules(NamedTuple):
    visits: int
    median_fraction_bits: int
    level_shift: int
    full_streak: int
    saturation_level: int
    least_saturated_visits: int


class Background(NamedTuple):
    sensor: NDArray[np.void]  # one record
    habits: NDArray[np.void]
    grades: NDArray[np.uint8]  # of each neuron's own background, by its place
    thresholds: NDArray[np.uint32]  # by grade, none under the floor
    threshold_levels: NDArray[np.int64]  # the same, as levels
    rules: Rules


def new_background(config: Config, places: int) -> Background:
    polled_places, thresholds, threshold_levels, rules = _constants(config)
    habits = np.zeros(config.neurons, HABIT)
    habits["place"] = polled_places
    return Background(np.zeros(1, SENSOR), habits, np.zeros(places, np.uint8), thresholds, threshold_levels, rules)


def levels_by_place(background: Background) -> NDArray[np.int64]:
    """Each neuron's background, as `plain.background.Background.level` gives it."""
    levels = np.zeros(len(background.grades), np.int64)
    levels[background.habits["place"]] = background.habits["background"]
    return np.maximum(levels, background.sensor[0]["median"])


@lru_cache
def _constants(config: Config) -> tuple[NDArray, NDArray[np.uint32], NDArray[np.int64], Rules]:
    poll, shift = spec.poll(config), spec.level_shift(config)
    row, column = np.divmod(np.arange(config.neurons) * poll.step % config.neurons, config.x.neurons)
    thresholds = [
        max(allowance.threshold << shift, config.threshold_code) for allowance in spec.allowance_table(config)
    ]
    rules = Rules(
        poll.visits,
        poll.median_fraction_bits,
        shift,
        spec.learning_visits(config),
        spec.saturation_level(config),
        least_saturated_visits(config),
    )
    levels = np.minimum(np.array(thresholds) >> shift, 2**THRESHOLD_BITS - 1)
    return row * neuron_pitch(config) + column, np.array(thresholds, np.uint32), levels, rules


@njit(cache=True, inline="always")
def end_frame(background: Background) -> None:
    sensor = background.sensor[0]
    sensor["saturated_frames"] += sensor["saturated"]
    sensor["saturated"] = 0


@njit(cache=True, inline="always")
def learn(background: Background, habits: NDArray, currents: NDArray) -> int:
    """Visits these neurons, which have these currents. Gives the number that were saturated."""
    sensor, rules, thresholds = background.sensor[0], background.rules, background.threshold_levels
    median, estimate, saturated = sensor["median"], sensor["estimate"], 0
    most_estimate = (1 << (LEVEL_BITS + rules.median_fraction_bits)) - 1
    for index in range(len(habits)):
        habit = habits[index]
        seen, level = min(currents[index] >> rules.level_shift, MAX_LEVEL), max(habit["background"], median)
        margin = thresholds[np.uint64(level >> GRADE_SHIFT)] - level
        saturated += level >= rules.saturation_level
        step = choose(seen > estimate >> rules.median_fraction_bits, margin, -margin)
        estimate = min(max(estimate + step, 0), most_estimate)
        _learn_habit(habit, seen, margin, median, rules.full_streak)
        background.grades[habit["place"]] = habit["background"] >> GRADE_SHIFT
    sensor["estimate"] = estimate
    return saturated


@njit(cache=True, inline="always")
def _learn_habit(habit: np.void, seen: int, margin: int, median: int, full_streak: int) -> None:
    level = habit["level"]
    change, busy = seen - level, seen > median + (margin >> 4)
    if habit["settled"]:
        gain = choose(busy, choose(change > margin, -1, np.int64(1)), np.int64(-MISS_COST))
        step = choose(seen < level >> 1, change >> 2, np.sign(change))
    else:
        excess = max(level - median, 0)
        swings = (excess > margin) & (abs(change) > (margin - (margin >> 2) + excess) >> 1)
        gain = choose(swings, -MISS_COST, choose(busy, 1, np.int64(-1)))
        step = change >> 2
    level += step
    streak = min(max(habit["streak"] + gain, 0), full_streak)
    settled = (streak > 0) & ((habit["settled"] != 0) | (streak == full_streak))
    habit["level"], habit["streak"], habit["settled"], habit["background"] = level, streak, settled, level * settled
