"""What is usual for each convolution neuron, and the threshold that follows from it."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from snn_rpn_model.spec import background as spec
from snn_rpn_model.spec.alarms import least_saturated_visits
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Place


@dataclass
class Habit:
    """What one neuron has learnt of its own place."""

    level: int = 0
    streak: int = 0  # rises while the neuron is steadily busier than the rest of the sensor
    settled: bool = False  # the streak has been full since it was last empty, so `level` is background


class Background:
    """A neuron's background is the median level of all neurons, or its own settled level if that is higher."""

    def __init__(self, config: Config) -> None:
        self._config, self._allowances, self._poll = config, spec.allowance_table(config), spec.poll(config)
        self._shift, self._full_streak = spec.level_shift(config), spec.learning_visits(config)
        self.habits: dict[Place, Habit] = defaultdict(Habit)
        self._next_neuron = 0  # of the poll, in raster order
        self._estimate = 0  # of the median, with fraction bits
        self.median = 0  # as of the end of the last poll
        self._saturated = False

    def level(self, place: Place) -> int:
        habit = self.habits[place]
        return max(self.median, habit.level if habit.settled else 0)

    def threshold(self, place: Place) -> int:
        """The configuration's is only a floor."""
        if not self._config.adapts:
            return self._config.threshold_code
        return max(self._config.threshold_code, self._allowance(place).threshold << self._shift)

    def least_count(self, place: Place) -> int:
        return self._allowance(place).least_count if self._config.adapts else 1

    def poll(self, current_of: Callable[[Place], int]) -> None:
        """One tick's visits."""
        config, saturated_visits = self._config, 0
        for _ in range(self._poll.visits):
            row, column = divmod(self._next_neuron, config.x.neurons)
            self._next_neuron = (self._next_neuron + self._poll.step) % config.neurons
            place = (column, row)
            seen = min(current_of(place) >> self._shift, spec.MAX_LEVEL)
            # The room between the background and the threshold is the scale of every step and tolerance.
            margin = min(self.threshold(place) >> self._shift, 2**spec.THRESHOLD_BITS - 1) - self.level(place)
            saturated_visits += self.level(place) >= spec.saturation_level(config)
            self._follow_median(seen, margin)
            self._learn(self.habits[place], seen, margin)
        self.median = self._estimate >> self._poll.median_fraction_bits
        self._saturated |= saturated_visits >= least_saturated_visits(config)

    def end_frame(self) -> bool:
        """Whether much of the layer was saturated at any time in the frame."""
        saturated, self._saturated = self._saturated, False
        return saturated

    def _allowance(self, place: Place) -> spec.Allowance:
        return self._allowances[self.level(place) >> spec.GRADE_SHIFT]

    def _follow_median(self, seen: int, margin: int) -> None:
        """Equal steps up and down come to rest where half of the neurons lie on each side."""
        fraction_bits = self._poll.median_fraction_bits
        step = margin if seen > self._estimate >> fraction_bits else -margin
        self._estimate = min(max(self._estimate + step, 0), 2 ** (spec.LEVEL_BITS + fraction_bits) - 1)

    def _learn(self, habit: Habit, seen: int, margin: int) -> None:
        change = seen - habit.level
        busy = seen > self.median + margin // 16
        if habit.settled:
            # An object that passes hardly moves the level. A source that grows brighter is learnt anew.
            gain = -spec.MISS_COST if not busy else -1 if change > margin else 1
            has_dimmed = seen < habit.level // 2
            habit.level += change // 4 if has_dimmed else (change > 0) - (change < 0)
        else:
            # What walks or drives by swings, so it breaks the streak. A lamp does not, and what is faint may.
            excess = max(habit.level - self.median, 0)
            swings = excess > margin and abs(change) > (margin - margin // 4 + excess) // 2
            gain = -spec.MISS_COST if swings else 1 if busy else -1
            habit.level += change // 4
        habit.streak = min(max(habit.streak + gain, 0), self._full_streak)
        habit.settled = habit.streak > 0 and (habit.settled or habit.streak == self._full_streak)
