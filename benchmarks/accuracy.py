"""Prints the tables of docs/accuracy.md: F1 against the baselines, and what each step of the method adds."""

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
from snn_rpn.evaluation import scores
from snn_rpn.labels import read_labels
from snn_rpn.recordings.recording import open_recording
from snn_rpn.support.overlaps import OVERLAPS
from snn_rpn.support.text_table import text_table
from snn_rpn.tuning import Clip, tune
from snn_rpn_model.scene import TABLE_I, SceneSpec, generate
from snn_rpn_model.spec.formats import Boxes

TWIN = SceneSpec(duration_s=10)
NOISE = SceneSpec(duration_s=60, objects_per_minute=0, noise_hz=1, hot_pixels=20)
NOISE_SEEDS = range(100, 120)
NEVER_PX = 2048
# From the last step back: each row turns one more thing off. A track's first frame counts half, so with no memory
# the least spikes and density are halved too.
STEPS = {
    "+ faint objects that travel": {},
    "+ steadied edges": {"travel_px": NEVER_PX},
    "+ tracks: evidence, shared pieces": {"steady_spikes": 0},
    "+ cuts between upright objects": {"memory_frames": 0, "min_spikes": 25, "min_density": 0.075},
    "+ cuts between staggered objects": {"valley": 0},
    "+ trimming, least spikes and density": {"stagger": 0},
    "unions of default's windows": {"boxes": "windows", "min_area": 200},
}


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


def ablations() -> dict[str, Method]:
    off: dict[str, object] = {}
    methods = {name: partial(Subject.boxes, **(off := off | step)) for name, step in STEPS.items()}
    return dict(reversed(methods.items()))


def show(title: str, methods: dict[str, Method], columns: dict[str, list[Subject]]) -> None:
    """Each cell is the mean over its column's subjects."""
    rows = [[title, *columns]]
    for name, method in methods.items():
        f1 = {subject: subject.f1(method(subject)) for subject in set().union(*columns.values())}
        means = (np.mean([f1[subject] for subject in column], axis=0) for column in columns.values())
        rows.append([name, *(" / ".join(f"{value:.3f}" for value in mean) for mean in means)])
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
    show("Generated", METHODS, {name: [subject] for name, subject in table_i.items()})
    show("Steps", ablations(), {name: [subject] for name, subject in ours.items()} | {"generated": [*table_i.values()]})
    sizes = ((240, 180), (640, 480), (1280, 720))
    twins = {f"{w}x{h}": [generated(replace(TWIN, width=w, height=h))] for w, h in sizes}
    show("One scene", {"default": Subject.boxes}, twins)
    false_boxes = sum(len(generated(replace(NOISE, seed=seed)).boxes()) for seed in NOISE_SEEDS)
    click.echo(f"{false_boxes} boxes in {len(NOISE_SEEDS)} minutes of noise at {NOISE.noise_hz} Hz per pixel")


if __name__ == "__main__":
    main()
