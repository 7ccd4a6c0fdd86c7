"""Seconds that each feature takes through the Python API and as a whole command, on a small and a large scene.

Each figure is the better of two runs, so it leaves out compilation. Features that take minutes run once, and only
when they are named: build, regress, demo and paper.
"""

import io
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import click

from snn_rpn import box_events, box_patches, detect, open_recording, preset, write_dataset
from snn_rpn.baselines import BASELINES
from snn_rpn.board import board_backend
from snn_rpn.boxes_file import BoxWriter, read_boxes
from snn_rpn.cli.demo import save_scene
from snn_rpn.evaluation import score
from snn_rpn.labels import read_labels
from snn_rpn.pictures import render
from snn_rpn.support.text_table import text_table
from snn_rpn_model.scene import SceneSpec, generate

SCENES = (
    SceneSpec(duration_s=1, seed=21, objects_per_minute=240),
    SceneSpec(width=346, height=260, duration_s=30, seed=22),
)
LONG = {
    "build": "build ulx3s --device 85F --sensor {sensor} -o built",
    "regress": "regress --random 1",
    "demo": "demo --no-bitstream --sensor {sensor} -o shown",
    "paper": "paper scene.npz labels.txt -o figures",
}
DATASET = "dataset"  # cleared before each run, since a dataset replaces nothing
Feature = tuple[Callable[[], object] | None, str]  # its documented call, if it has one, and its command


def features(spec: SceneSpec) -> dict[str, Feature]:
    """Writes the scene's files into the working folder."""
    scene, config = generate(spec), preset(width=spec.width, height=spec.height)
    save_scene(scene, Path())
    with Path("boxes.csv").open("w") as file:
        BoxWriter(file).write(boxes := detect(scene.events, config))
    found = partial(detect, scene.events, config)
    draw = partial(render, [scene.events], config)

    def evaluate() -> object:
        return score(read_boxes(Path("boxes.csv")), read_labels(Path("labels.txt")))

    def dataset(layout: str) -> Feature:
        call = partial(write_dataset, scene.events, config, DATASET, format=layout)
        return call, f"dataset scene.npz --format {layout} -o {DATASET}"

    return {
        "read": (lambda: open_recording("scene.npz").read(), "info scene.npz"),
        "detect": (found, "detect scene.npz"),
        **{name: (partial(found, method), f"detect scene.npz --method {name}") for name, method in BASELINES.items()},
        "rtl": (partial(found, "rtl"), "detect scene.npz --backend rtl"),
        # The simulated serial line is slow, so it gets only the start of a scene.
        "virtual": (
            lambda: detect(open_recording("scene.npz", stop_s=0.1).read(), config, board_backend("virtual")),
            "detect scene.npz --stop 0.1 --backend board --port virtual",
        ),
        "write": (lambda: BoxWriter(io.StringIO()).write(boxes), "detect scene.npz -o out.csv"),
        **{kind: (partial(draw, Path(f"out.{kind}")), f"render scene.npz -o out.{kind}") for kind in ("png", "mp4")},
        "explain": (partial(draw, Path("out.mp4"), explain=True), "render scene.npz --explain -o out.mp4"),
        "crops": (lambda: deque(box_events(scene.events, config), 0), ""),
        "arrays": (lambda: deque(box_patches(scene.events, config), 0), ""),
        **{layout: dataset(layout) for layout in ("coco", "yolo", "patches")},
        "evaluate": (evaluate, "evaluate boxes.csv labels.txt"),
        "tune": (None, "tune scene.npz labels.txt -o tuned.toml"),
        "report": (None, "report scene.npz"),
        "export": (None, "export --sensor {sensor} -o ip"),
    } | {name: (None, command) for name, command in LONG.items()}


def seconds(work: Callable[[], object] | None, runs: int) -> str:
    clear = partial(shutil.rmtree, DATASET, ignore_errors=True)
    return f"{min(repeat(work, clear, repeat=runs, number=1)):.4g}" if work else ""


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
def main(names: tuple[str, ...]) -> None:
    program, rows = Path(sys.executable).with_name("snn-rpn"), dict[str, list[str]]()
    for spec in SCENES:
        with TemporaryDirectory() as folder, chdir(folder):
            known = features(spec)
            if unknown := set(names) - known.keys():
                raise click.UsageError(f"{', '.join(unknown)}: the features are {', '.join(known)}")
            for name in names or [name for name in known if name not in LONG]:
                call, command = known[name]
                words = command.format(sensor=f"{spec.width}x{spec.height}").split()
                run = partial(subprocess.run, [program, *words], check=True, capture_output=True) if words else None
                rows.setdefault(name, [name]).extend(seconds(work, 1 if name in LONG else 2) for work in (call, run))
    print(text_table([["seconds", "small, API", "command", "large, API", "command"], *rows.values()]))


if __name__ == "__main__":
    main()
