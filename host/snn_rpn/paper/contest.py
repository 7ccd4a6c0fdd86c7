"""The network and mean shift, each tuned on a recording by the same search, with the same runs per parameter."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import differential_evolution

from snn_rpn.baselines.mean_shift import MeanShift, MeanShiftSettings
from snn_rpn.paper.subject import Subject
from snn_rpn_model.spec.config import FRACTION_BITS, Config
from snn_rpn_model.spec.formats import Boxes
from snn_rpn_model.spec.presets import preset

POPULATION, GENERATIONS = 4, 15  # their product is the number of runs per parameter
TUNING_EVENTS = 4_000_000

Settings = dict[str, float]


@dataclass(frozen=True)
class Contestant:
    """Every contestant has a `threshold` among its settings."""

    run: Callable[[Subject, Settings], Boxes]
    start: Settings
    ranges: dict[str, tuple[float, float]]

    @property
    def generations(self) -> int:
        """After the first, which is random."""
        return GENERATIONS - 1 if self.ranges else 0

    def tuned(self, subject: Subject, generation_done: Callable[[], None] = lambda: None) -> Settings:
        """For the best F1 at the paper's overlap, by differential evolution on logarithmic scales."""
        if not self.generations:
            return self.start
        subject = subject.excerpt(TUNING_EVENTS)
        low, high = np.log(list(self.ranges.values())).T

        def settings(point: np.ndarray) -> Settings:
            values = zip(self.ranges, np.exp(point), strict=True)
            return self.start | {name: float(np.clip(value, *self.ranges[name])) for name, value in values}

        search = differential_evolution(
            lambda point: -subject.score(self.run(subject, settings(point))).f1,
            list(zip(low, high, strict=True)),
            x0=np.log([max(self.start[name], 1e-9) for name in self.ranges]).clip(low + 1e-9, high - 1e-9),
            popsize=POPULATION,
            maxiter=self.generations,
            atol=-1,  # never stop early
            callback=lambda intermediate_result: generation_done(),
            polish=False,
            seed=0,
        )
        return settings(search.x)


def contestants(config: Config) -> dict[str, Contestant]:
    """The last two are not tuned. They show each method as it comes."""
    side = max(config.width, config.height)
    times_ms = (config.tick_us / 1000, config.horizon_ticks * config.tick_us / 1000)
    network = dict.fromkeys(("dead_time_ms", "tau_m_ms", "tau_g_ms"), times_ms) | {"threshold": (1, config.window**2)}
    mean_shift = {
        "dead_time_ms": times_ms,
        "radius": (1, side / 10),
        "mixing": (0.001, 0.2),
        "size_mixing": (0.001, 0.2),
        "extent": (1.2, 3),
        "capture": (1, 3),
        "decay_ms": (5, 5 * config.frame_ms + 5),
        "threshold": (2, 2000),
    }
    tracker = partial(_mean_shift, config)
    dead_time = {"dead_time_ms": config.dead_time_ms}
    default = preset(width=config.width, height=config.height, frame_ms=config.frame_ms)
    return {
        "network": Contestant(partial(_network, config), {name: getattr(config, name) for name in network}, network),
        "mean shift": Contestant(tracker, MeanShiftSettings.for_sensor(config)._asdict() | dead_time, mean_shift),
        "jAER's mean shift": Contestant(tracker, MeanShiftSettings.jaer(config)._asdict() | dead_time, {}),
        "default preset": Contestant(partial(_network, default), {"threshold": default.threshold}, {}),
    }


def with_threshold(config: Config, threshold: float) -> Config:
    """As near as a neuron's potential has room for."""
    return replace(config, threshold=min(max(threshold, 2**-FRACTION_BITS), config.state_max / 2**FRACTION_BITS))


def _network(config: Config, subject: Subject, settings: Settings) -> Boxes:
    times: dict = {name: value for name, value in settings.items() if name != "threshold"}
    return subject.boxes(with_threshold(replace(config, **times), settings["threshold"]))


def _mean_shift(config: Config, subject: Subject, settings: Settings) -> Boxes:
    tracker = MeanShiftSettings(*(settings[name] for name in MeanShiftSettings._fields))
    return subject.boxes(replace(config, dead_time_ms=settings["dead_time_ms"]), partial(MeanShift, settings=tracker))
