import csv
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from snn_rpn import UserError
from snn_rpn.cli import main
from snn_rpn.evaluation import Score, score
from snn_rpn_model.spec.formats import BOX, LABEL


def rectangles(dtype, *rows, frame=1):
    array = np.zeros(len(rows), dtype)
    array["frame"] = frame
    for key, column in zip("xywh", np.reshape(rows, (-1, 4)).T, strict=True):
        array[key] = column
    return array


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_iou_and_fitness():
    boxes, labels = rectangles(BOX, (0, 0, 20, 10)), rectangles(LABEL, (0, 0, 10, 10))
    assert score(boxes, labels, 0.49).hits == 1
    assert score(boxes, labels, 0.5).hits == 0  # a match must be above the overlap
    assert score(boxes, labels, 0.99, "fitness").hits == 1
    assert score(rectangles(BOX, (0, 0, 4, 10)), labels, 0.5, "fitness").hits == 0


def test_matches_are_one_to_one_and_as_many_as_can_be():
    labels = rectangles(LABEL, (10, 0, 10, 10), (14, 0, 10, 10))
    assert score(rectangles(BOX, (12, 0, 10, 10)), labels) == Score(1, 1, 2)
    # The first box fits the first label best, but only it can take the second.
    assert score(rectangles(BOX, (11, 0, 10, 10), (8, 0, 10, 10)), labels) == Score(2, 2, 2)
    twice = score(rectangles(BOX, (10, 0, 10, 10), (10, 0, 10, 10)), labels[:1])
    assert (twice.precision, twice.recall, twice.f1) == (0.5, 1, pytest.approx(2 / 3))


def test_frames_do_not_mix_and_need_no_order():
    places = [(0, 0, 9, 9), (20, 0, 9, 9), (40, 0, 9, 9)]
    labels = rectangles(LABEL, *places, frame=[10**12, 1, 5])
    assert score(rectangles(BOX, *places, frame=[10**12, 5, 5]), labels) == Score(2, 3, 3)


def test_regions_to_ignore():
    labels = rectangles(LABEL, (0, 0, 50, 50), (10, 10, 10, 10))
    labels["ignore"][0] = True
    hit, within, same, astride = (10, 10, 10, 10), (30, 30, 5, 5), (0, 0, 60, 60), (46, 0, 10, 10)
    assert score(rectangles(BOX, hit, within, same, astride), labels) == Score(1, 2, 1)
    assert score(rectangles(BOX, hit, within, astride), labels[1:], ignore_above=20) == Score(1, 2, 1)


@pytest.mark.parametrize("order", [1, -1])
def test_the_order_of_boxes_has_no_effect(order):
    boxes = rectangles(BOX, (0, 4, 10, 10), (0, 6, 10, 10))[::order]
    assert score(boxes, rectangles(LABEL, (0, 5, 10, 10)), ignore_above=10) == Score(1, 1, 1)


def test_nothing_scores_zero_and_mistakes_are_named():
    boxes, labels = rectangles(BOX, (0, 0, 5, 5)), rectangles(LABEL, (0, 0, 5, 5))
    assert score(boxes[:0], labels).f1 == score(boxes, labels[:0]).f1 == score(boxes[:0], labels[:0]).f1 == 0
    with pytest.raises(UserError, match="overlap = 50"):
        score(boxes, labels, 50)
    with pytest.raises(UserError, match="iou, fitness"):
        score(boxes, labels, metric="dice")


@pytest.mark.parametrize("name", ["paper", "default"])
@pytest.mark.parametrize(
    ("clip", "frame_ms", "ignore_above"), [("road-inbound", 40, 70), ("highway-a", 66, 80), ("walkers-a", 100, 0)]
)
def test_evaluate_agrees_with_an_independent_scorer(shared, tmp_path, name, clip, frame_ms, ignore_above):
    folder, boxes = shared / "data/labelled", tmp_path / "boxes.csv"
    assert run("detect", folder / f"{clip}.npz", "--preset", name, "--frame-ms", frame_ms, "-o", boxes).exit_code == 0
    arguments = [boxes, folder / f"{clip}.gt.txt", "--ignore-above", str(ignore_above)]
    theirs = subprocess.check_output([sys.executable, shared / "score.py", *arguments], text=True)
    ours = [row for row in json.loads(run("evaluate", *arguments, "--json").stdout) if row["metric"] == "iou"]
    assert re.findall(r"\d\.\d{3}", theirs) == [
        f"{row[key]:.3f}" for row in ours for key in ("precision", "recall", "f1")
    ]


ORIGIN_US = 4_000_000


@pytest.fixture
def boxes_path(tmp_path):
    """A 20×10 box that moves 4 pixels in each 40 ms frame."""
    path = tmp_path / "boxes.csv"
    rows = [f"{n + 1},{ORIGIN_US + 40_000 * n},{10 + 4 * n},30,20,10\n" for n in range(5)]
    path.write_text("frame,t_us,x,y,w,h\n" + "".join(rows))
    return path


def mot_labels(folder):
    (folder / "gt.txt").write_text("".join(f"{n + 1},1,{11 + 4 * n},31,20,10,1,-1,-1,-1\n" for n in range(5)))
    return folder / "gt.txt"


def key_frame_labels(folder):
    rows = f"{ORIGIN_US},19,36,20,10,1,1,\n{ORIGIN_US + 200_000},39,36,20,10,1,1,\n"
    (folder / "keys.txt").write_text("#Time(us),x-Location,y-Location,x-size,y-size,track-num,class\n" + rows)
    return folder / "keys.txt"


def array_labels(folder):
    dtype = [("t", "u8"), *((key, "f4") for key in "xywh"), ("class_id", "u1"), ("track_id", "u4")]
    rows = [(ORIGIN_US + 40_000 * n + 20_000, 10 + 4 * n, 30, 20, 10, 0, 1) for n in range(5)]
    np.save(folder / "bbox.npy", np.array(rows, dtype))
    return folder / "bbox.npy"


@pytest.mark.parametrize("options", [(), ("--frame-ms", 40)])
@pytest.mark.parametrize("write_labels", [mot_labels, key_frame_labels, array_labels])
def test_evaluate_reads_each_label_format(boxes_path, write_labels, options):
    result = run("evaluate", boxes_path, write_labels(boxes_path.parent), "--overlap", 0.8, "--json", *options)
    assert [(row["metric"], row["hits"], row["f1"]) for row in json.loads(result.stdout)] == [
        ("iou", 5, 1),
        ("fitness", 5, 1),
    ]


def test_boxes_without_times_need_the_origin_for_labels_with_times(tmp_path):
    arguments = ("evaluate", mot_labels(tmp_path), array_labels(tmp_path), "--frame-ms", 40, "--json")
    assert "--origin-us" in run(*arguments).stderr
    assert {row["f1"] for row in json.loads(run(*arguments, "--origin-us", ORIGIN_US).stdout)} == {1}


def test_a_file_of_boxes_serves_as_labels(boxes_path):
    result = run("evaluate", boxes_path, boxes_path, "--overlap", 0.99, "--json")
    assert {row["f1"] for row in json.loads(result.stdout)} == {1}


def test_evaluate_prints_a_table_and_writes_curves(boxes_path, tmp_path):
    result = run("evaluate", boxes_path, mot_labels(tmp_path), "--curves", tmp_path / "curves.csv")
    assert re.search(r"fitness +0.7 +1.000 +1.000 +1.000 +5 +5 +5", result.stdout)
    assert len(list(csv.DictReader((tmp_path / "curves.csv").read_text().splitlines()))) == 2 * 19


def test_evaluate_names_mistakes(boxes_path, tmp_path):
    assert "40 ms apart" in run("evaluate", boxes_path, array_labels(tmp_path), "--frame-ms", 33).stderr
    assert "starts at 4000000" in run("evaluate", boxes_path, array_labels(tmp_path), "--origin-us", 0).stderr
    boxes_path.write_text("frame,x,y,w,h\n1,0,0,5,5\n")
    assert "--frame-ms" in run("evaluate", boxes_path, array_labels(tmp_path)).stderr
    wrong_clock = ("--frame-ms", 40, "--origin-us", 0)
    assert "on one clock" in run("evaluate", boxes_path, array_labels(tmp_path), *wrong_clock).stderr
    (tmp_path / "gt.txt").write_text("1,1,1,1,5,5,0\n")
    assert "no labels" in run("evaluate", boxes_path, tmp_path / "gt.txt").stderr


def test_boxes_without_times_serve_as_labels(boxes_path):
    boxes_path.write_text("frame,x,y,w,h,score\n1,24,60,28,20,0.71\n")
    result = run("evaluate", boxes_path, boxes_path, "--overlap", 0.99, "--json")
    assert {row["f1"] for row in json.loads(result.stdout)} == {1}
