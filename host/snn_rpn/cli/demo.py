"""The whole flow on a generated scene."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shlex import quote

import numpy as np

from snn_rpn.boxes_file import BoxWriter
from snn_rpn.cli.build_folder import require_own_build
from snn_rpn.counting import Counter
from snn_rpn.counting.report import summary
from snn_rpn.detector import Detector, detect
from snn_rpn.evaluation import score
from snn_rpn.output import own_files, text_file, whole_file
from snn_rpn.pictures import render
from snn_rpn.support.overlaps import OVERLAPS
from snn_rpn.support.text_table import text_table
from snn_rpn_boards import build, catalogue
from snn_rpn_model.scene import Scene, SceneSpec, generate
from snn_rpn_model.scene.traffic import CAR_LENGTH_M
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import BOX, Boxes, Labels

SECONDS = 6
FILES = ("scene.npz", "labels.txt", "boxes.csv", "scene.gif")
Lines = dict[str, tuple[int, int, int, int]]


def run_demo(config: Config, folder: Path, bitstream: bool) -> None:
    if bitstream:
        require_own_build(folder / "ulx3s")
    with own_files(folder, FILES), ThreadPoolExecutor(1) as pool:
        # The tools take longest, so they start first and run beside the rest.
        building = pool.submit(build.build, catalogue.load("ulx3s"), config, folder / "ulx3s") if bitstream else None
        width, height = config.sensor_size
        spec = SceneSpec(width=width, height=height, frame_ms=config.frame_ms, duration_s=SECONDS)
        scene = generate(spec)
        # The paper's boxes have no ids to count.
        lines = {"gate": (width // 2, height, width // 2, 0)} if config.bins else {}
        scale = round(CAR_LENGTH_M / (spec.car_px[0] * spec.zoom), 4)
        boxes = _simulate(config, scene, folder, lines, scale)
        if building:
            print(build.summary(folder / "ulx3s", building.result()))
        if lines:
            _count(boxes, scene.labels, config, lines, scale)
            print(f"To count again: snn-rpn count {quote(str(folder / 'boxes.csv'))}", end=" ")
            print(f"--line gate={','.join(map(str, lines['gate']))} --scale {scale}")


def _count(boxes: Boxes, labels: Labels, config: Config, lines: Lines, scale: float) -> None:
    truth = np.zeros(len(labels), BOX)
    truth[["frame", *"xywh", "id"]] = labels[["frame", *"xywh", "track"]]
    truth["t_us"] = (truth["frame"] - 1) * config.frame_us
    for title, tracks in (("The scene's labels give", truth), ("The boxes give", boxes)):
        counter = Counter(lines, scale=scale)
        counter.feed(tracks)
        counter.flush()
        print(f"\n{title} this count:\n{summary(counter)}")


def _simulate(config: Config, scene: Scene, folder: Path, lines: Lines, scale: float) -> Boxes:
    save_scene(scene, folder)
    print(f"Generated {SECONDS} s of traffic, {len(scene.events):,} events: {folder / 'scene.npz'}", flush=True)

    boxes = detect(scene.events, config, origin_us=0)
    with text_file(folder / "boxes.csv") as file:
        BoxWriter(file).write(boxes)
    print(f"The model finds {len(boxes):,} boxes: {folder / 'boxes.csv'}")
    rows = [["IoU", "precision", "recall", "F1"]]
    for overlap in OVERLAPS:
        result = score(boxes, scene.labels, overlap)
        rows.append([str(overlap), *(f"{value:.3f}" for value in (result.precision, result.recall, result.f1))])
    print(text_table(rows))
    render([scene.events], config, folder / "scene.gif", scene.labels, origin_us=0, lines=lines, scale=scale)
    print(f"Animation: {folder / 'scene.gif'}", flush=True)

    with Detector(config, "rtl", origin_us=0) as rtl:
        if not np.array_equal(np.concatenate([rtl.feed(scene.events), rtl.flush()]), boxes):
            raise UserError("the RTL's boxes differ from the model's; `snn-rpn regress` will show where")
        print(f"The simulated RTL gives exactly the same boxes, in {rtl.stats['cycles']:,} clocks.", flush=True)
    return boxes


def save_scene(scene: Scene, folder: Path) -> None:
    """As a recording and MOTChallenge labels, to try the other commands on."""
    with whole_file(folder / "scene.npz") as draft:
        np.savez_compressed(draft, events=scene.events, width=scene.width, height=scene.height)
    labels = scene.labels
    rows = [labels["frame"], labels["track"], labels["x"] + 1, labels["y"] + 1, labels["w"], labels["h"]]
    with whole_file(folder / "labels.txt") as draft:
        np.savetxt(draft, np.column_stack([*rows, ~labels["ignore"]]), fmt="%.10g", delimiter=",")
