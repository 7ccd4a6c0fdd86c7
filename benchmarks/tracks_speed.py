"""CPU time and peak memory of whole `count` and `evaluate` commands, for docs/counting.md and docs/evaluation.md."""

import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from files import LAUNCHER

from snn_rpn.boxes_file import BoxWriter
from snn_rpn_model.spec.formats import BOX, Boxes

LINE = "--line 640,720,640,0"
EVERYTHING = f"{LINE} --line 300,720,300,0 --line 900,720,900,0 --zone 500,0,200,720 --interval 60 --scale 0.05"
RUNS = (
    f"count small.csv {LINE}",
    *(f"count road.{suffix} {LINE}" for suffix in ("csv", "mot", "jsonl")),
    f"count road.csv {EVERYTHING} --objects objects.csv",
    f"count - {LINE} < road.csv",
    "evaluate small.csv small.csv",
    "evaluate road.csv road.txt",
    "evaluate crowd.csv crowd.txt",
)


def traffic(frames: int, at_a_time: int) -> Boxes:
    """Each object crosses a 1280x720 sensor in 100 frames."""
    rng = np.random.default_rng(0)
    boxes = np.zeros((frames, at_a_time), BOX)
    boxes["frame"] = np.arange(1, frames + 1)[:, None]
    laps, steps = np.divmod(boxes["frame"] + rng.integers(0, 100, at_a_time), 100)
    boxes["t_us"], boxes["id"] = 33_333 * (boxes["frame"] - 1), 1 + laps * at_a_time + np.arange(at_a_time)
    boxes["x"], boxes["y"] = 12 * steps + rng.integers(0, 3, boxes.shape), rng.integers(0, 690, at_a_time)
    boxes["w"], boxes["h"], boxes["score"], boxes["vx"] = 40, 24, 0.93, 360.04
    return boxes.ravel()


def save_labels(boxes: Boxes, path: str) -> None:
    """A few pixels off the boxes, and track by track, as MOTChallenge's are."""
    rng, boxes = np.random.default_rng(1), boxes[np.argsort(boxes["id"], kind="stable")]
    sides = [boxes[name] + rng.integers(-2, 4, len(boxes)) for name in "xywh"]
    np.savetxt(path, np.column_stack([boxes["frame"], boxes["id"], *sides]), "%d,%d,%d,%d,%d,%d,1,-1,-1,-1")


def main() -> None:
    road = traffic(200_000, 5)
    files = {"small.csv": traffic(200, 5), "crowd.csv": traffic(18_000, 300)}
    with TemporaryDirectory() as folder, chdir(folder):
        for name, boxes in (files | {f"road.{suffix}": road for suffix in ("csv", "mot", "jsonl")}).items():
            with Path(name).open("w") as file:
                writer = BoxWriter(file, name.partition(".")[2])
                for part in np.array_split(boxes, 100):
                    writer.write(part)
        save_labels(road, "road.txt")
        save_labels(files["crowd.csv"], "crowd.txt")
        for run in RUNS:
            output = subprocess.check_output([sys.executable, "-c", LAUNCHER, "sh", "-c", f"snn-rpn {run}"], text=True)
            seconds, kilobytes = map(float, output.split())
            print(f"{seconds:5.2f} s {kilobytes / 1000:5.0f} MB  {run}", flush=True)


if __name__ == "__main__":
    main()
