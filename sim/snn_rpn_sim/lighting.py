"""Levels for the poll to find, which reach every limit of the learner far sooner than a stream of events would."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

from snn_rpn_model.plain.background import Background, Habit
from snn_rpn_model.spec.background import MAX_LEVEL, THRESHOLD_BITS, level_shift, saturation_level
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Place

# 15 neurons and 8 visits, so that a round ends in the middle of a tick.
LAYER = Config(width=55, height=32, window=12, stride=11, tick_us=16384, dead_time_ms=0, tau_m_ms=40, tau_g_ms=70)
# Settings of that layer, and the ticks to run with them.
EPISODES: dict[str, tuple[dict[str, Any], int]] = {
    "narrow": ({"learn_ms": 100, "deviations": 0.5}, 150),
    "usual": ({"learn_ms": 200}, 200),
    "at_once": ({"learn_ms": 1, "weight": 8}, 100),
    "never": ({"learn_ms": 0}, 40),
    "slowest": ({"learn_ms": 2000}, 200),
    "widest": ({"learn_ms": 60, "weight": 200, "deviations": 16}, 60),
    "high_floor": ({"learn_ms": 60, "threshold": 100}, 60),
}
STEADY_PLACE = (0, 0)  # its lamp never changes, so it fills the longest streak, and creeps up to saturation
GLARE_TICKS = 30  # at the end of an episode


class Visit(NamedTuple):
    """In levels, as the visit begins."""

    place: Place
    seen: int
    habit: Habit
    threshold: int


class Lighting:
    """Shows the plain `model` lamps on a sensor that goes dark and glares, and levels on each side of each limit."""

    def __init__(self, episode: str, random: Random) -> None:
        settings, self._ticks = EPISODES[episode]
        self.config = replace(LAYER, **settings)
        self.model = Background(self.config)
        self._random, self._shift = random, level_shift(self.config)
        self._ambients = [0] if episode == "slowest" else [0, 0, 30, 100, saturation_level(self.config), MAX_LEVEL]
        self._ambient, self._lamps = 0, {STEADY_PLACE: saturation_level(self.config)}
        self._visits: list[Visit] = []

    def ticks(self) -> Iterator[list[Visit]]:
        """The visits of each, once the model has learnt from them."""
        for ticks_left in reversed(range(self._ticks)):
            if ticks_left < GLARE_TICKS:
                self._ambient = MAX_LEVEL
            elif self._random.random() < 0.06:
                self._ambient = self._random.choice(self._ambients)
            self._visits = []
            self.model.poll(self._visit)
            yield self._visits

    def _visit(self, place: Place) -> int:
        threshold = min(self.model.threshold(place) >> self._shift, 2**THRESHOLD_BITS - 1)
        seen = min(max(self._level(place, threshold - self.model.level(place)), 0), MAX_LEVEL)
        self._visits.append(Visit(place, seen, replace(self.model.habits[place]), threshold))
        return seen << self._shift

    def _level(self, place: Place, margin: int) -> int:
        random, level, median = self._random, self.model.habits[place].level, self.model.median
        if place == STEADY_PLACE:
            return self._lamps[place]
        if random.random() < 0.06:
            self._lamps[place] = random.choice([0, 0, 0, random.randrange(MAX_LEVEL), MAX_LEVEL])
        if random.random() < 0.25:
            tolerance = (margin - margin // 4 + max(level - median, 0)) // 2
            limits = [median + margin // 16, level + margin, level // 2, level + tolerance, level - tolerance]
            return random.choice(limits) + random.randint(-1, 1)
        return max(self._lamps.get(place, 0), self._ambient) + random.randint(-1, 1)
