"""The convolution layer: a leaky integrate-and-fire neuron for each window, with exponential synapses."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product

from snn_rpn_model.plain.background import Background
from snn_rpn_model.plain.rounding import rounded
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import Axis, Place
from snn_rpn_model.spec.tables import decay_table


@dataclass
class Neuron:
    potential: int = 0
    current: int = 0  # all its synapses decay alike, so it keeps only their sum
    tick: int = 0  # at which it had these


class Convolution:
    def __init__(self, config: Config) -> None:
        self._config, self._decay = config, decay_table(config)
        self._neurons: dict[Place, Neuron] = defaultdict(Neuron)
        self._now = 0
        self._senders: list[Place] = []  # fired in this tick
        self.background = Background(config)

    def spike(self, x: int, y: int) -> dict[Place, int]:
        """Gives the neurons that fire, each with the least count of its allowance."""
        config, fired = self._config, {}
        for place in product(windows_of(config.x, x), windows_of(config.y, y)):
            neuron = self._neurons[place] = self._decayed(place)
            if neuron.potential >= self.background.threshold(place):
                neuron.potential = 0
                fired[place] = self.background.least_count(place)
                self._senders.append(place)
            neuron.current = min(neuron.current + config.weight_code, config.state_max)
        return fired

    def tick(self) -> None:
        self._now += 1
        if self._config.lateral:
            for sender in self._senders:
                self._excite_neighbours(*sender)
        self._senders = []
        if self._config.adapts:
            self.background.poll(lambda place: self._decayed(place).current)

    def _excite_neighbours(self, column: int, row: int) -> None:
        """It only adds current: a neuron still needs an input spike to fire."""
        config = self._config
        for place in product((column - 1, column, column + 1), (row - 1, row, row + 1)):
            if place != (column, row):
                neuron = self._neurons[place] = self._decayed(place)
                neuron.current = min(neuron.current + config.lateral_weight_code, config.state_max)

    def _decayed(self, place: Place) -> Neuron:
        """Equations (1) and (2), from the neuron's last update until now."""
        neuron = self._neurons[place]
        age = self._now - neuron.tick
        if age >= self._config.horizon_ticks:
            return Neuron(0, 0, self._now)
        leak, charge, fade = self._decay[age]
        potential = min(rounded(leak * neuron.potential + charge * neuron.current), self._config.state_max)
        return Neuron(potential, rounded(fade * neuron.current), self._now)


def windows_of(axis: Axis, pixel: int) -> list[int]:
    """Those along one axis that hold the pixel: one or two."""
    last = pixel // axis.stride
    return [k for k in (last - 1, last) if k >= 0 and pixel < k * axis.stride + axis.window]
