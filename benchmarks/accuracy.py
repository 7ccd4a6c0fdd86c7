"""Prints the tables of docs/accuracy.md: F1 against the baselines, what each rule adds, and what carries over."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from time import process_time

import click
import numpy as np
from numpy.typing import NDArray

from snn_rpn import Config, detect, preset
from snn_rpn.baselines import BASELINES
from snn_rpn.baselines.median import Median, MedianSettings
from snn_rpn.evaluation import score_tracks, scores
from snn_rpn.labels import read_labels
from snn_rpn.recordings.recording import open_recording
from snn_rpn.support.overlaps import OVERLAPS
from snn_rpn.support.text_table import text_table
from snn_rpn.tuning import Clip, tune
from snn_rpn_model.scene import STREETS, TABLE_I, SceneSpec, generate
from snn_rpn_model.spec.clustering import CLUSTERING_SETTINGS
from snn_rpn_model.spec.formats import Boxes

TWIN = SceneSpec(duration_s=10)
NOISE = SceneSpec(duration_s=60, objects_per_minute=0, noise_hz=1, hot_pixels=20)
NOISE_SEEDS = range(100, 120)
NEVER_PX = 2048
# Each turns one rule off. A track's first frame counts half, so with no memory the least spikes are halved too.
RULES_OFF = {
    "default": {},
    "no clutter": {"clutter_rate": 0},
    "no cuts between upright objects": {"valley": 0},
    "no cuts between staggered objects": {"stagger": 0},
    "no trimming": {"trim": 0, "trim_vertical": 0},
    "no steadied edges": {"steady_spikes": 0},
    "no journeys": {"travel_px": NEVER_PX},
    "no least density": {"min_density": 0},
    "no tracks": {"memory_frames": 0, "min_spikes": Config.min_spikes // 2, "clutter_rate": 0},
    "unions of default's windows": {"boxes": "windows", "min_area": 200},
}
TRIALS, SPREAD = 60, 1.5  # settings to choose among, and the factor by which each parameter may differ from the preset


@dataclass(frozen=True, eq=False)
class Subject:
    clip: Clip
    scene: dict[str, float]

    def boxes(self, name: str = "default", backend: str | Callable = "model", **parameters: object) -> Boxes:
        return detect(self.clip.events, preset(name, **self.scene | parameters), backend, self.clip.origin_us)

    def f1(self, boxes: Boxes) -> NDArray:
        return np.array([s.f1 for s in scores(boxes, self.clip.labels, OVERLAPS, ignore_above=self.clip.ignore_above)])


def recorded(path: Path, labels_path: Path, frame_ms: float, ignore_above: int) -> Subject:
    recording, frame_us = open_recording(path), Config(frame_ms=frame_ms).frame_us
    origin_us = recording.origin_us(frame_us)
    clip = Clip(recording.read(), read_labels(labels_path, frame_us, origin_us), origin_us, ignore_above)
    return Subject(clip, {"width": recording.width, "height": recording.height, "frame_ms": frame_ms})


def generated(spec: SceneSpec) -> Subject:
    scene = generate(spec)
    size = {"width": spec.width, "height": spec.height, "frame_ms": spec.frame_ms}
    return Subject(Clip(scene.events, scene.labels), size)


def best_median(subject: Subject) -> Boxes:
    grid = product([(2, 2), (3, 3), (6, 3)], [50, 100, 200, 400])
    backends = (partial(Median, settings=MedianSettings(*block, area)) for block, area in grid)
    return max((subject.boxes(backend=backend) for backend in backends), key=lambda boxes: subject.f1(boxes).sum())


def tuned(subject: Subject) -> Boxes:
    started = process_time()
    config = tune(subject.clip, preset(**subject.scene))
    click.echo(f"tuning took {process_time() - started:.0f} s of CPU", err=True)
    return subject.clip.boxes(config)


Method = Callable[[Subject], Boxes]
METHODS: dict[str, Method] = {
    **{name: partial(Subject.boxes, backend=backend) for name, backend in BASELINES.items()},
    "paper": partial(Subject.boxes, name="paper"),
    "default": Subject.boxes,
}


def trial_scores(subject: Subject, factors: NDArray) -> NDArray:
    """F1s for each row of factors, which scale the preset's clustering settings."""
    start = preset(**subject.scene)
    proposals, results = subject.clip.proposals(start), []
    for row in factors:
        values = {}
        for setting, factor in zip(CLUSTERING_SETTINGS, row, strict=True):
            value = getattr(start, setting.name)
            values[setting.name] = round(value * factor) if isinstance(value, int) else value * factor
        results.append(subject.f1(subject.clip.boxes(replace(start, **values), proposals)))
    return np.array(results)


def leave_each_out(subjects: dict[str, Subject]) -> None:
    """Scores each clip with the settings that do best on the others. The preset's own are not among the choices."""
    factors = SPREAD ** np.random.default_rng(0).uniform(-1, 1, (TRIALS, len(CLUSTERING_SETTINGS)))
    f1 = np.array([trial_scores(subject, factors) for subject in subjects.values()])  # by clip, trial and overlap
    merit = f1.mean(axis=2)
    results = {
        "default": np.array([subject.f1(subject.boxes()) for subject in subjects.values()]),
        "chosen on all clips": f1[:, merit.sum(axis=0).argmax()],
        "chosen on the others": f1[np.arange(len(f1)), (merit.sum(axis=0) - merit).argmax(axis=1)],
        "not chosen: mean of all trials": f1.mean(axis=1),
    }
    rows = [[name, *map(figures, [*result, result.mean(axis=0)])] for name, result in results.items()]
    click.echo(text_table([["Left out", *subjects, "mean"], *rows]) + "\n")


def figures(values: NDArray) -> str:
    return " / ".join(f"{value:.3f}" for value in values)


def show(title: str, methods: dict[str, Method], columns: dict[str, list[Subject]]) -> None:
    """Each cell is the mean over its column's subjects."""
    rows = [[title, *columns]]
    for name, method in methods.items():
        f1 = {subject: subject.f1(method(subject)) for subject in set().union(*columns.values())}
        means = (np.mean([f1[subject] for subject in column], axis=0) for column in columns.values())
        rows.append([name, *map(figures, means)])
    click.echo(text_table(rows) + "\n")


def show_streets() -> None:
    rows = [["Street", "F1", "HOTA", "ids", "objects"]]
    for name, spec in STREETS.items():
        subject = generated(spec)
        boxes, labels = subject.boxes(), subject.clip.labels
        counts = (str(len(np.unique(ids))) for ids in (boxes["id"], labels["track"]))
        rows.append([name, figures(subject.f1(boxes)), f"{score_tracks(boxes, labels).hota:.3f}", *counts])
    click.echo(text_table(rows) + "\n")


@click.command(help=__doc__)
@click.option("--clip", "clips", type=(Path, Path, float, int), multiple=True, metavar="REC LABELS FRAME_MS IGNORE_ROW")
@click.option("--tune", "with_tuning", is_flag=True, help="Also tune on each clip.")
def main(clips: list[tuple[Path, Path, float, int]], with_tuning: bool) -> None:
    click.echo(f"F1 at IoU {' / '.join(map(str, OVERLAPS))}\n")
    ours = {clip[0].stem: recorded(*clip) for clip in clips}
    table_i = {name: generated(spec) for name, spec in TABLE_I.items()}
    if ours:
        methods = METHODS | {"median, best of 12 settings": best_median} | ({"tuned": tuned} if with_tuning else {})
        show("Clips", methods, {name: [subject] for name, subject in ours.items()} | {"mean": [*ours.values()]})
    if len(ours) > 2:
        leave_each_out(ours)
    show("Generated", METHODS, {name: [subject] for name, subject in table_i.items()})
    show_streets()
    ablations: dict[str, Method] = {name: partial(Subject.boxes, **off) for name, off in RULES_OFF.items()}
    show("Rules", ablations, {name: [subject] for name, subject in ours.items()} | {"generated": [*table_i.values()]})
    sizes = ((240, 180), (640, 480), (1280, 720))
    twins = {f"{w}x{h}": [generated(replace(TWIN, width=w, height=h))] for w, h in sizes}
    show("One scene", {"default": Subject.boxes}, twins)
    false_boxes = sum(len(generated(replace(NOISE, seed=seed)).boxes()) for seed in NOISE_SEEDS)
    click.echo(f"{false_boxes} boxes in {len(NOISE_SEEDS)} minutes of noise at {NOISE.noise_hz} Hz per pixel")


if __name__ == "__main__":
    main()
