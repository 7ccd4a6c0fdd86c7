"""The background that the convolution's neurons learn: the fast twin of `plain.background`, which gives the reasons."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.branchless import choose
from snn_rpn_model.compiling import njit
from snn_rpn_model.decay import faded
from snn_rpn_model.spec import background as spec
from snn_rpn_model.spec.alarms import least_saturated_visits
from snn_rpn_model.spec.background import GRADE_SHIFT, LEVEL_BITS, MAX_LEVEL, MISS_COST, STREAK_BITS, THRESHOLD_BITS
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spikes import neuron_pitch

# A habit is one number, so that the processor can learn many at a time: from bit 0 up its level, streak and this flag.
SETTLED = 1 << (LEVEL_BITS + STREAK_BITS)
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
    places: NDArray[np.uint32]  # of the neurons, in the order of the poll
    habits: NDArray[np.int32]  # in that order
    seen: NDArray[np.int32]  # by visit of the present tick
    margins: NDArray[np.int32]  # likewise
    grades: NDArray[np.uint8]  # of each neuron's own background, by its place
    own_thresholds: NDArray[np.uint32]  # likewise
    thresholds: NDArray[np.uint32]  # by grade, none under the floor
    threshold_levels: NDArray[np.int64]  # the same, as levels
    rules: Rules


def new_background(config: Config, places: int) -> Background:
    polled_places, thresholds, threshold_levels, rules = _constants(config)
    habits, seen, margins = (np.zeros(size, np.int32) for size in (config.neurons, rules.visits, rules.visits))
    state = (np.zeros(1, SENSOR), polled_places, habits, seen, margins, np.zeros(places, np.uint8))
    return Background(*state, np.zeros(places, np.uint32), thresholds, threshold_levels, rules)


def levels_by_place(background: Background) -> NDArray[np.int64]:
    """Each neuron's background, as `plain.background.Background.level` gives it."""
    levels = np.zeros(len(background.grades), np.int64)
    levels[background.places] = np.where(background.habits & SETTLED, background.habits & MAX_LEVEL, 0)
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
    return (row * neuron_pitch(config) + column).astype(np.uint32), np.array(thresholds, np.uint32), levels, rules


@njit(cache=True, inline="always")
def end_frame(background: Background) -> None:
    sensor = background.sensor[0]
    sensor["saturated_frames"] += sensor["saturated"]
    sensor["saturated"] = 0


@njit(cache=True, inline="always")
def poll(background: Background, tick: int, last_tick: int, neurons: NDArray, decay: NDArray) -> None:
    """The polls of the ticks after this one, up to the last. Each step is a short loop, which compiles well."""
    sensor, rules, places, habits = background.sensor[0], background.rules, background.places, background.habits
    seen, margins, threshold_levels = background.seen, background.margins, background.threshold_levels
    grades, own_thresholds, thresholds = background.grades, background.own_thresholds, background.thresholds
    first = np.uint64(sensor["next"])
    for now in range(tick + 1, last_tick + 1):
        median, left, saturated = np.int32(sensor["median"]), np.uint64(rules.visits), 0
        while left:  # twice, if the poll comes to the end of its round
            count = min(left, np.uint64(len(habits)) - first)
            for visit in range(count):
                seen[visit] = faded(neurons[places[first + visit]], now, decay)
            saturated += _find_margins(habits, first, count, seen, margins, median, threshold_levels, rules)
            sensor["estimate"] = _follow_median(sensor["estimate"], count, seen, margins, rules.median_fraction_bits)
            if _learn(habits, first, count, seen, margins, median, np.int32(rules.full_streak)):
                for index in range(first, first + count):
                    grades[places[index]] = grade = np.uint8(_own_background(habits[index]) >> GRADE_SHIFT)
                    own_thresholds[places[index]] = thresholds[grade]
            left, first = left - count, first + count if first + count < len(habits) else np.uint64(0)
        sensor["median"] = sensor["estimate"] >> rules.median_fraction_bits
        sensor["saturated"] |= saturated >= rules.least_saturated_visits
    sensor["next"] = first


@njit(cache=True, inline="always")
def _own_background(habit: np.int32) -> np.int32:
    return np.int32(habit & MAX_LEVEL) if habit >= np.int32(SETTLED) else np.int32(0)


@njit(cache=True, inline="always")
def _find_margins(
    habits: NDArray,
    first: np.uint64,
    count: np.uint64,
    seen: NDArray,
    margins: NDArray,
    median: np.int32,
    thresholds: NDArray,
    rules: Rules,
) -> int:
    """Also turns the currents that were `seen` into levels. Gives the number of saturated neurons."""
    highest, shift = median, np.int32(rules.level_shift & 15)
    for visit in range(count):
        seen[visit] = min(np.int32(seen[visit] >> shift), np.int32(MAX_LEVEL))
        highest = max(highest, _own_background(habits[first + visit]))
    if highest == median:  # as a rule
        margin = thresholds[median >> GRADE_SHIFT] - median
        for visit in range(count):
            margins[visit] = margin
        return len(range(count)) if median >= rules.saturation_level else 0
    saturated = 0
    for visit in range(count):
        level = max(median, _own_background(habits[first + visit]))
        margins[visit] = thresholds[np.uint32(level >> GRADE_SHIFT)] - level
        saturated += 1 if level >= rules.saturation_level else 0
    return saturated


@njit(cache=True, inline="always")
def _follow_median(estimate: int, count: np.uint64, seen: NDArray, margins: NDArray, fraction_bits: int) -> int:
    most = (1 << (LEVEL_BITS + fraction_bits)) - 1
    for visit in range(count):
        margin = margins[visit]
        estimate = choose(seen[visit] << fraction_bits > estimate, estimate + margin, max(estimate - margin, 0))
        if estimate > most:
            estimate = most
    return estimate


@njit(cache=True, inline="always")
def _learn(
    habits: NDArray,
    first: np.uint64,
    count: np.uint64,
    seen: NDArray,
    margins: NDArray,
    median: np.int32,
    full: np.int32,
) -> bool:
    """Tells whether any of these habits is settled, or was. The casts keep the loop in narrow vectors."""
    flags, narrow = np.int32(0), np.int32
    for visit in range(count):
        habit, now, margin = habits[first + visit], seen[visit], margins[visit]
        level, streak = narrow(habit & MAX_LEVEL), narrow((habit & (SETTLED - 1)) >> LEVEL_BITS)
        change, excess = narrow(now - level), max(narrow(level - median), narrow(0))
        busy, settled = now > narrow(median + (margin >> 4)), habit >= narrow(SETTLED)
        tolerance = narrow(narrow(margin - (margin >> 2) + excess) >> 1)
        swings = (excess > margin) & (max(change, narrow(-change)) > tolerance)
        misses, gains = (settled & ~busy) | (~settled & swings), busy & ~(settled & (change > margin))
        creeps = settled & (now >= narrow(level >> 1))
        level = narrow(level + (min(max(change, narrow(-1)), narrow(1)) if creeps else narrow(change >> 2)))
        streak = narrow(streak + (narrow(-MISS_COST) if misses else narrow(1) if gains else narrow(-1)))
        streak = min(max(streak, narrow(0)), full)
        flag = narrow(SETTLED) if (streak > narrow(0)) & (settled | (streak == full)) else narrow(0)
        habits[first + visit] = level | streak << LEVEL_BITS | flag
        flags = narrow(flags | habit | flag)
    return bool(flags >= SETTLED)
