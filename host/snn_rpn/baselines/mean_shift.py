"""Event mean shift (Delbruck and Lang 2013), with dynamic size and aspect, fed from the refractory layer."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn.baselines.framed import Framed, Rectangles
from snn_rpn_model.compiling import njit
from snn_rpn_model.refractory import refractory_layer
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spikes import Spikes

TIDY_US = 10_000  # between rounds of pruning and merging
CLUSTER = np.dtype([(name, np.float32) for name in ("x", "y", "radius_x", "radius_y", "mass")])
STATE = np.dtype([(name, np.int64) for name in ("now_us", "frame", "clusters", "capture_tests", "merge_tests")])


class MeanShiftSettings(NamedTuple):
    radius: float  # of a new cluster, and the least, in pixels
    mixing: float  # the share of the way that a cluster's centre moves to an event
    size_mixing: float  # the same for its two radii; with 0 its size is fixed
    extent: float  # a radius, over the mean distance of events from the centre: 2 for a filled rectangle
    capture: float  # a cluster takes events this many radii from its centre
    decay_ms: float  # of its mass, which gains 1 per event
    threshold: float  # the mass from which it is shown
    slots: float  # the most clusters at a time

    @classmethod
    def for_sensor(cls, config: Config) -> "MeanShiftSettings":
        zoom, decay_ms = max(config.width, config.height) / 240, max(config.frame_ms / 3, 10)
        return cls(9.3 * zoom, 0.007, 0.003, 2.1, 1.13, decay_ms, max(1.9 * decay_ms * zoom**2, 5), 64)

    @classmethod
    def jaer(cls, config: Config) -> "MeanShiftSettings":
        """The defaults of jAER's RectangularClusterTracker: squares of one size."""
        return cls(0.1 * max(config.width, config.height), 0.05, 0.0, 2.0, 1.0, 10.0, 10.0, 10.0)


class MeanShift(Framed):
    """A frame's boxes are the clusters that are heavy enough at its end."""

    def __init__(self, config: Config, origin_us: int, settings: MeanShiftSettings | None = None) -> None:
        super().__init__(config, origin_us)
        self._settings = MeanShiftSettings(*map(float, settings or MeanShiftSettings.for_sensor(config)))
        self._refractory = refractory_layer(config)
        self._clusters = np.zeros(round(self._settings.slots), CLUSTER)
        self._state = np.array([(0, 1, 0, 0, 0)], STATE)
        self.stats |= {"refractory_spikes": 0, "capture_tests": 0, "merge_tests": 0}

    def _find(self, events: Spikes) -> Rectangles:
        config = self._config
        spikes = self._refractory.feed(events)
        scene = (config.tick_us, config.frame_us, config.width, config.height)
        found = _track(spikes.x, spikes.y, spikes.runs, self._clusters, self._state, self._settings, *scene)
        self.stats["refractory_spikes"] += len(spikes.places)
        self.stats |= {name: int(self._state[name][0]) for name in ("capture_tests", "merge_tests")}
        return found


@njit(cache=True, nogil=True)
def _track(
    xs: NDArray,
    ys: NDArray,
    runs: NDArray,
    clusters: NDArray,
    states: NDArray,
    settings: MeanShiftSettings,
    tick_us: int,
    frame_us: int,
    width: int,
    height: int,
) -> Rectangles:
    state = states[0]
    found = []
    for run in runs:
        if run["frame"] != state["frame"]:
            _pass_time(state["frame"] * frame_us, clusters, state, settings)
            for cluster in clusters[: state["clusters"]]:
                x, w = _span(cluster["x"], cluster["radius_x"], width)
                y, h = _span(cluster["y"], cluster["radius_y"], height)
                if cluster["mass"] >= settings.threshold:
                    found.append((state["frame"], x, y, w, h))
            state["frame"] = run["frame"]
        _pass_time(run["tick"] * tick_us, clusters, state, settings)
        for spike in range(run["start"], run["stop"]):
            _take(np.float32(xs[spike] + 0.5), np.float32(ys[spike] + 0.5), clusters, state, settings)
    return found


@njit(cache=True, inline="always")
def _take(x: np.float32, y: np.float32, clusters: NDArray, state: np.void, settings: MeanShiftSettings) -> None:
    """The oldest cluster that reaches the event takes it. Failing that, it starts one, if a slot is free."""
    count, capture = state["clusters"], np.float32(settings.capture)
    for index in range(count):
        cluster = clusters[np.uint64(index)]
        dx, dy = x - cluster["x"], y - cluster["y"]
        if (abs(dx) <= capture * cluster["radius_x"]) & (abs(dy) <= capture * cluster["radius_y"]):
            state["capture_tests"] += index + 1
            cluster["mass"] += 1
            cluster["x"] += settings.mixing * dx
            cluster["y"] += settings.mixing * dy
            cluster["radius_x"] = _resized(cluster["radius_x"], dx, settings)
            cluster["radius_y"] = _resized(cluster["radius_y"], dy, settings)
            return
    state["capture_tests"] += count
    if count < len(clusters):
        new = clusters[count]
        new["x"], new["y"], new["radius_x"], new["radius_y"], new["mass"] = x, y, settings.radius, settings.radius, 1
        state["clusters"] += 1


@njit(cache=True, inline="always")
def _resized(radius: float, distance: float, settings: MeanShiftSettings) -> float:
    return max(radius + settings.size_mixing * (settings.extent * abs(distance) - radius), settings.radius)


@njit(cache=True)
def _pass_time(until_us: int, clusters: NDArray, state: np.void, settings: MeanShiftSettings) -> None:
    while state["now_us"] < until_us and state["clusters"]:
        tidy_us = (state["now_us"] // TIDY_US + 1) * TIDY_US
        then_us = min(tidy_us, until_us)
        decay = math.exp((state["now_us"] - then_us) / (1000 * settings.decay_ms))
        for index in range(state["clusters"]):
            clusters[index]["mass"] *= decay
        state["now_us"] = then_us
        if then_us == tidy_us:
            _prune_and_merge(clusters, state)
    state["now_us"] = max(state["now_us"], until_us)


@njit(cache=True)
def _prune_and_merge(clusters: NDArray, state: np.void) -> None:
    """Drops clusters lighter than one event, and merges those that overlap into their mean by mass."""
    kept = 0
    for young in clusters[: state["clusters"]]:
        if young["mass"] < 1:
            continue
        for old in clusters[:kept]:
            state["merge_tests"] += 1
            near_x = abs(young["x"] - old["x"]) < young["radius_x"] + old["radius_x"]
            if near_x and abs(young["y"] - old["y"]) < young["radius_y"] + old["radius_y"]:
                old["mass"] += young["mass"]
                share = young["mass"] / old["mass"]
                old["x"] += share * (young["x"] - old["x"])
                old["y"] += share * (young["y"] - old["y"])
                old["radius_x"] += share * (young["radius_x"] - old["radius_x"])
                old["radius_y"] += share * (young["radius_y"] - old["radius_y"])
                break
        else:
            clusters[kept] = young
            kept += 1
    state["clusters"] = kept


@njit(cache=True)
def _span(centre: float, radius: float, pixels: int) -> tuple[int, int]:
    """The first pixel and the length, on the sensor."""
    start = max(round(centre - radius), 0)
    return start, min(round(centre + radius), pixels) - start
