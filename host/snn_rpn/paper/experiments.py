"""The paper's experiments on one recording, each as a table of scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from snn_rpn.backends import BackendFactory, HostClustered
from snn_rpn.cost.activity import measure_activity
from snn_rpn.evaluation import CURVE_OVERLAPS, METRICS, Row, score_rows
from snn_rpn.paper.contest import Settings, contestants, with_threshold
from snn_rpn.paper.subject import Subject
from snn_rpn_model.reference import Reference
from snn_rpn_model.refractory import refractory_layer
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.equations import Activity
from snn_rpn_model.spec.formats import Boxes, Events, Labels
from snn_rpn_model.spikes import Spikes
from snn_rpn_model.timebase import Timebase

THRESHOLD_FACTORS = [2 ** (step / 4) for step in range(-12, 13)]
LATERAL_WEIGHTS = (0.0625, 0.125, 0.25, 0.5, 1, 2)
LATERAL_OVERLAP = 0.8  # the fitness score at which the paper sees a gain
WITHOUT, WITH, RETUNED = "no lateral excitation", "lateral excitation", "none, with another threshold"


@dataclass(frozen=True)
class Snapshot:
    config: Config
    frame: int
    events: Events
    spikes: Spikes
    boxes: Boxes
    labels: Labels


@dataclass(frozen=True)
class Results:
    name: str
    events: int
    activity: Activity
    snapshot: Snapshot  # Figure 1
    thresholds: list[Row]  # Figure 2
    windows: list[Row]  # Figure 3
    lateral: list[Row]  # Figure 4
    contest: list[Row]  # Figure 5
    tuned: dict[str, Settings]
    arithmetic: list[Row]


def count_steps(subject: Subject) -> int:
    """Those that `run_experiments` announces: five experiments, and each contestant's generations and curve."""
    return 5 + sum(contestant.generations + 1 for contestant in contestants(subject.config).values())


def run_experiments(subject: Subject, step_done: Callable[[], None]) -> Results:
    def step(result: Any) -> Any:
        step_done()
        return result

    plain = replace(subject.config, lateral_weight=0)
    thresholds = step(sweep_threshold(subject, subject.config))
    best = _at_best_threshold(subject, plain)
    tuned, contest = {}, []
    for name, contestant in contestants(subject.config).items():
        tuned[name] = settings = contestant.tuned(subject, step_done)
        for factor in THRESHOLD_FACTORS:
            boxes = contestant.run(subject, settings | {"threshold": factor * settings["threshold"]})
            trial = {"method": name, "factor": factor, "threshold": factor * settings["threshold"]}
            contest += [trial | {"metric": metric} | subject.score(boxes, metric=metric).row() for metric in METRICS]
        step_done()
    return Results(
        name=subject.name,
        events=len(subject.events),
        activity=measure_activity([subject.events], subject.config, subject.origin_us),
        snapshot=step(take_snapshot(subject, best)),
        thresholds=thresholds,
        windows=step(compare_windows(subject, best)),
        lateral=step(compare_lateral(subject, best)),
        contest=contest,
        tuned=tuned,
        arithmetic=step(compare_arithmetic(subject)),
    )


def take_snapshot(subject: Subject, config: Config) -> Snapshot:
    """The middle one of the frames with the most labels."""
    frames, counts = np.unique(subject.labels["frame"][~subject.labels["ignore"]], return_counts=True)
    busiest = frames[counts == counts.max()]
    frame = int(busiest[len(busiest) // 2])
    timebase, refractory = Timebase(config, subject.origin_us), refractory_layer(config)
    refractory.feed(timebase.feed(subject.frames(1, frame - 1).events))
    shown, boxes = subject.frames(frame, frame), subject.boxes(config)
    spikes = refractory.feed(timebase.feed(shown.events))
    labels = shown.labels[~shown.labels["ignore"]]
    return Snapshot(config, frame, shown.events, spikes, boxes[boxes["frame"] == frame], labels)


def sweep_threshold(subject: Subject, config: Config) -> list[Row]:
    return [{"threshold": each.threshold} | subject.score(subject.boxes(each)).row() for each in _thresholds(config)]


def compare_windows(subject: Subject, config: Config) -> list[Row]:
    """The window, and one half its size. Each is at its best threshold, since the smaller sees fewer spikes."""
    window = max(config.window // 2, 2)
    stride = max(config.stride // 2, window // 2 + 1)
    small = replace(config, window=window, stride=stride, bin_px=min(config.bin_px, stride), threshold=1, weight=1)
    small = _at_best_threshold(subject, with_threshold(small, config.threshold / config.weight / 4))
    return [
        {"variant": f"W = {each.window}", "threshold": each.threshold} | row
        for each in (config, small)
        for row in _over_overlaps(subject, each)
        if row["metric"] == "iou"
    ]


def compare_lateral(subject: Subject, config: Config) -> list[Row]:
    """At one threshold, with the best lateral weight. The third variant asks if a new threshold does as much."""

    def merit(each: Config) -> float:
        """By both metrics, since the fitness score alone is best for boxes that are far too large."""
        boxes = subject.boxes(each)
        return subject.score(boxes).f1 + subject.score(boxes, LATERAL_OVERLAP, "fitness").f1

    weights = [subject.config.lateral_weight] if subject.config.lateral else LATERAL_WEIGHTS
    variants = {
        WITHOUT: config,
        WITH: max((replace(config, lateral_weight=weight) for weight in weights), key=merit),
        RETUNED: max(_thresholds(config), key=merit),
    }
    return [
        {"variant": name, "threshold": each.threshold, "lateral_weight": each.lateral_weight} | row
        for name, each in variants.items()
        for row in _over_overlaps(subject, each)
    ]


def compare_arithmetic(subject: Subject) -> list[Row]:
    """The golden model beside the floating-point reference, at IoU 0.5.

    An Euler step decays a conductance along a line, with half the exponential's charge. R = 2 makes up for that.
    """
    config = subject.config
    boxes = {
        "golden model": subject.boxes(config),
        "reference, exact": subject.boxes(config, reference_backend(exact=True)),
        "reference, Euler": subject.boxes(config, reference_backend()),
        "reference, Euler, R = 2": subject.boxes(config, reference_backend(resistance=2)),
    }
    return [{"variant": name} | subject.score(found, 0.5).row() for name, found in boxes.items()]


def reference_backend(**parameters: Any) -> BackendFactory:
    """A back end for `Detector` from `Reference`, with these of its parameters."""
    return lambda config, origin_us: HostClustered(Reference(config, origin_us, **parameters), config, origin_us)


def _thresholds(config: Config) -> list[Config]:
    return list(dict.fromkeys(with_threshold(config, factor * config.threshold) for factor in THRESHOLD_FACTORS))


def _at_best_threshold(subject: Subject, config: Config) -> Config:
    return max(_thresholds(config), key=lambda each: subject.score(subject.boxes(each)).f1)


def _over_overlaps(subject: Subject, config: Config) -> list[Row]:
    return score_rows(subject.boxes(config), subject.labels, CURVE_OVERLAPS, subject.ignore_above)
