"""Fits a configuration to labels by differential evolution, and scores it on frames that it did not fit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import differential_evolution

from snn_rpn.evaluation import fault_in_ids, score_tracks, scores
from snn_rpn.events import join
from snn_rpn.labels import during
from snn_rpn.support.overlaps import MERITS, OVERLAPS
from snn_rpn_model.clustering import Clustering
from snn_rpn_model.network import Network
from snn_rpn_model.spec.config import NETWORK_FIELDS, Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import BOX, Boxes, Events, Labels, Proposals

MAX_EVENTS = 20_000_000
RUN_IN_FRAMES = 64  # before the first label, for the neurons and the tracks to settle
RUNS, HELD_OUT_RUNS = 6, (1, 4)  # the labelled frames are cut into runs, since neighbouring frames are near copies
RELUCTANCE = 0.002  # the F1 or HOTA that a parameter must earn to move to the end of its reach


@dataclass(frozen=True)
class Stage:
    """One search. `reaches` holds the factor by which each parameter may grow or shrink from the start."""

    reaches: dict[str, float]
    population: int
    generations: int

    @property
    def trials(self) -> int:
        return self.population * (self.generations + 1)


# A trial of the clustering reuses the proposals, so it costs a tenth of a trial of the network.
NETWORK = Stage(
    {"stride": 1.7, "dead_time_ms": 3, "tau_m_ms": 3, "tau_g_ms": 3, "threshold": 2.5}
    | {"deviations": 1.6, "pixel_threshold": 3, "pixel_tau_ms": 3, "lateral_weight": 3},
    population=10,
    generations=5,
)
CLUSTERING = Stage(
    {"trim": 3, "trim_vertical": 4, "valley": 2, "stagger": 2, "memory_frames": 3, "steady_spikes": 4}
    | {"min_spikes": 6, "min_density": 4, "travel_px": 6, "min_area": 12, "clutter_rate": 4},
    population=20,
    generations=19,
)
STAGES = (CLUSTERING, NETWORK, CLUSTERING, NETWORK, CLUSTERING)
SPANS = {parameter.name: parameter.metadata["span"] for parameter in NETWORK_FIELDS}


@dataclass(frozen=True)
class Clip:
    """Events inside the sensor and in order, and labels that are complete from their first frame to their last."""

    events: Events
    labels: Labels
    origin_us: int = 0
    ignore_above: float = 0
    overlaps: Sequence[float] = OVERLAPS
    maximise: str = "f1"  # or "hota"

    @cached_property
    def _run_bounds(self) -> list[int]:
        frames = _labelled_frames(self.labels)
        return [*frames[np.arange(RUNS) * len(frames) // RUNS], frames[-1] + 1]

    def proposals(self, config: Config) -> Proposals:
        network = Network(config, self.origin_us)
        return np.concatenate([network.feed(self.events), network.flush()])

    def boxes(self, config: Config, proposals: Proposals | None = None) -> Boxes:
        return Clustering(config, self.origin_us).feed(self.proposals(config) if proposals is None else proposals)

    def f1(self, boxes: Boxes, held_out: bool) -> list[float]:
        """At each overlap, on the held-out frames or on the others."""
        ours, theirs = self._part(boxes, held_out)
        return [score.f1 for score in scores(ours, theirs, self.overlaps, ignore_above=self.ignore_above)]

    def hota(self, boxes: Boxes, held_out: bool) -> float:
        return score_tracks(*self._part(boxes, held_out), self.ignore_above).hota

    def merit(self, boxes: Boxes, held_out: bool) -> float:
        """What is to be maximised."""
        return self.hota(boxes, held_out) if self.maximise == "hota" else fmean(self.f1(boxes, held_out))

    def _part(self, boxes: Boxes, held_out: bool) -> tuple[Boxes, Labels]:
        runs = [run for run in range(RUNS) if (run in HELD_OUT_RUNS) == held_out]
        ours, theirs = (
            rows[np.isin(np.searchsorted(self._run_bounds, rows["frame"], "right") - 1, runs)]
            for rows in (boxes, self.labels)
        )
        return ours, theirs


def _labelled_frames(labels: Labels) -> NDArray:
    frames = np.unique(labels["frame"][~labels["ignore"]])
    if len(frames) < RUNS:
        raise UserError(f"tuning needs labels in at least {RUNS} frames of the recording, not {len(frames)}")
    return frames


def labelled_part(chunks: Iterable[Events], labels: Labels, frame_us: int, origin_us: int) -> tuple[Events, Labels]:
    """The events around the labels, and the labels of the frames that those events reach."""
    frames = _labelled_frames(labels)
    span_us = origin_us + np.array([max(frames[0] - RUN_IN_FRAMES, 0), frames[-1]]) * frame_us
    kept, count = [], 0
    for chunk in chunks:
        start, stop = np.searchsorted(chunk["t"], span_us)
        kept.append(chunk[start:stop].copy())
        if (count := count + stop - start) > MAX_EVENTS:
            raise UserError(f"tuning takes at most {MAX_EVENTS:,} labelled events; choose some with --start and --stop")
        if stop < len(chunk):
            break
    if not count:
        raise UserError("no event falls in the labelled frames; check --frame-ms and --origin-us")
    events = join(kept)
    return events, during(labels, events, frame_us, origin_us)


def tune(
    clip: Clip,
    start: Config,
    registers_only: bool = False,
    stages: Sequence[Stage] = STAGES,
    on_trial: Callable[[], object] = lambda: None,
) -> Config:
    """The best configuration found on the frames that are not held out. The same input gives the same result."""
    clip.f1(np.empty(0, BOX), held_out=False)  # checks the labels and overlaps: the optimiser would mask an error
    if clip.maximise not in MERITS:
        raise UserError(f"maximise = {clip.maximise!r} is not one of {', '.join(MERITS)}")
    if clip.maximise == "hota":
        fault = "this preset gives no ids" if start.boxes != "trimmed" else fault_in_ids(np.empty(0, BOX), clip.labels)
        if fault:
            raise UserError(f"HOTA cannot be maximised, since {fault}")
    steps: dict[str, float] = {}
    rng = np.random.default_rng(0)
    for stage in stages:
        names = [name for name in stage.reaches if _has_effect(name, start, registers_only)]
        steps = _search(clip, start, steps, names, stage, rng, on_trial)
    return _moved(start, steps)


def _has_effect(name: str, config: Config, registers_only: bool) -> bool:
    if name == "stride":
        return not registers_only
    if name.startswith("pixel_"):
        return config.pixel_bits > 0
    if name in CLUSTERING.reaches:
        return name == "min_area" or config.boxes == "trimmed"
    return getattr(config, name) > 0


def _search(
    clip: Clip,
    start: Config,
    steps: dict[str, float],
    names: list[str],
    stage: Stage,
    rng: np.random.Generator,
    on_trial: Callable[[], object],
) -> dict[str, float]:
    """Improves the steps of these parameters. A step runs from -1 to 1, the ends of the parameter's reach."""
    proposals = None if NETWORK.reaches.keys() & names else clip.proposals(_moved(start, steps))

    def loss(point: NDArray) -> float:
        on_trial()
        try:
            config = _moved(start, steps | dict(zip(names, point, strict=True)))
        except UserError:
            return 1  # outside what the hardware can hold
        return RELUCTANCE * point @ point - clip.merit(clip.boxes(config, proposals), held_out=False)

    best = np.array([steps.get(name, 0.0) for name in names])
    population = (best + rng.normal(0, 0.35, (stage.population, len(names)))).clip(-1, 1)
    population[0] = best
    bounds = [(-1, 1)] * len(names)
    found = differential_evolution(
        loss, bounds, init=population, maxiter=stage.generations, tol=0, polish=False, seed=rng
    )
    return steps | dict(zip(names, found.x, strict=True))


def _moved(start: Config, steps: dict[str, float]) -> Config:
    reaches = NETWORK.reaches | CLUSTERING.reaches
    values = {name: getattr(start, name) * reaches[name] ** step for name, step in steps.items()}
    if "min_area" in steps:  # often 0, which no factor would move
        values["min_area"] += start.window**2 * (reaches["min_area"] ** steps["min_area"] - 1)
    if "stride" in steps:
        stride = round(values["stride"])
        values["window"] = min(round(start.window * stride / start.stride), 2 * stride - 1)
        values["bin_px"] = max(round(start.bin_px * stride / start.stride), 1)
    if "threshold" in steps:  # it follows the potential that a given activity gives, or few trials would be of use
        area = values.get("window", start.window) ** 2 / start.window**2
        values["threshold"] *= area * values.get("tau_g_ms", start.tau_g_ms) / start.tau_g_ms
    return replace(start, **{name: _tidy(name, value, start) for name, value in values.items()})


def _tidy(name: str, value: float, start: Config) -> Any:
    """Within the parameter's range, and short enough to read."""
    old = getattr(start, name)
    value = float(np.clip(value, *SPANS[name] or (0, np.inf)))
    if isinstance(old, int):
        return round(value)
    return old if value == old else float(f"{value:.3g}")
