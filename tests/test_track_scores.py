"""HOTA, IDF1 and id switches, and the frames that `evaluate` scores."""

import json
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner

from snn_rpn import UserError
from snn_rpn.boxes_file import BoxWriter
from snn_rpn.cli import main
from snn_rpn.evaluation import pairs, score_rows, score_tracks
from snn_rpn_model.spec.formats import BOX, LABEL


def crowd(seed=0, objects=12, frames=60, side=70):
    """Labels that meet often, and boxes that miss, stray, double, and change their ids."""
    rng = np.random.default_rng(seed)
    labels = np.zeros((frames, objects), LABEL)
    labels["frame"], labels["track"] = np.arange(1, frames + 1)[:, None], 3 * np.arange(objects) + 1
    for corner, size in ("xw", "yh"):
        labels[corner] = rng.integers(0, side, objects) + rng.integers(-3, 4, labels.shape).cumsum(0)
        labels[size] = rng.integers(10, 30, objects)
    boxes = np.zeros((2, frames, objects), BOX)
    boxes["frame"], boxes["t_us"] = labels["frame"], 40_000 * (labels["frame"] - 1)
    for name in "xywh":
        boxes[name] = labels[name] + rng.integers(-2, 3, boxes.shape)
    changes = (rng.random(boxes.shape) < 0.05).cumsum(1)
    boxes["id"] = 1 + np.arange(2 * objects).reshape(2, 1, -1) + 2 * objects * (changes % 3)
    is_shown = (rng.random(boxes.shape) < [[[0.85]], [[0.2]]]) & (boxes["frame"] % 17 > 0)
    return boxes[is_shown], labels[(rng.random(labels.shape) < 0.9) & (labels["frame"] % 23 > 0)]


def save(folder, boxes, labels, box_format="csv"):
    with (folder / "clip.txt").open("w") as file:
        BoxWriter(file, box_format).write(boxes)
    columns = [labels["frame"], labels["track"], labels["x"] + 1, labels["y"] + 1, labels["w"], labels["h"]]
    np.savetxt(folder / "gt.txt", np.column_stack([*columns, np.ones((len(labels), 3))]), "%g", ",")


def evaluate(folder, *options):
    arguments = ["evaluate", str(folder / "clip.txt"), str(folder / "gt.txt"), *options]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def by_trackeval(folder, frames):
    trackeval = pytest.importorskip("trackeval", reason="needs TrackEval, which make test installs")
    """From our MOTChallenge text, by its own reader."""
    places = {"GT_FOLDER": str(folder), "GT_LOC_FORMAT": "{gt_folder}/gt.txt", "TRACKERS_FOLDER": str(folder)}
    layout = {"TRACKERS_TO_EVAL": ["."], "TRACKER_SUB_FOLDER": "", "SKIP_SPLIT_FOL": True, "SEQ_INFO": {"clip": frames}}
    dataset = trackeval.datasets.MotChallenge2DBox(places | layout)
    data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data(".", "clip"), "pedestrian")
    metrics = trackeval.metrics
    found = (
        metrics.HOTA().eval_sequence(data)
        | metrics.Identity().eval_sequence(data)
        | metrics.CLEAR().eval_sequence(data)
    )
    names = {"hota": "HOTA", "deta": "DetA", "assa": "AssA", "idf1": "IDF1", "id_switches": "IDSW", "hits": "IDTP"}
    return {ours: np.mean(found[theirs]) for ours, theirs in names.items()}


@pytest.mark.parametrize("block_pairs", [1, 2000, pairs.BLOCK_PAIRS])
@pytest.mark.parametrize(("seed", "objects", "side"), [(0, 12, 70), (1, 12, 5), (2, 30, 200), (3, 1, 9)])
def test_the_scores_equal_trackevals(tmp_path, monkeypatch, seed, objects, side, block_pairs):
    monkeypatch.setattr(pairs, "BLOCK_PAIRS", block_pairs)
    save(tmp_path, *crowd(seed, objects, side=side), "mot")
    ours, theirs = json.loads(evaluate(tmp_path, "--json").stdout)[-1], by_trackeval(tmp_path, 60)
    assert theirs["id_switches"] > 0
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=1e-12)


def test_blocks_change_no_score(monkeypatch):
    boxes, labels = crowd()
    labels["ignore"] = labels["track"] == 4
    whole = score_rows(boxes, labels, [0.3, 0.7], 20), score_tracks(boxes, labels, 20).row()
    monkeypatch.setattr(pairs, "BLOCK_PAIRS", 500)
    assert score_rows(boxes, labels, [0.3, 0.7], 20) == whole[0]
    assert score_tracks(boxes, labels, 20).row() == pytest.approx(whole[1])
    assert whole[1]["proposed"] == whole[0][0]["proposed"] < len(boxes)


def test_nothing_scores_zero_and_the_arrays_are_left_alone():
    boxes, labels = crowd()
    apart = boxes.copy()
    apart["x"] += 1000
    assert {score_tracks(*sides).hota for sides in [(boxes[:0], labels), (boxes, labels[:0]), (apart, labels)]} == {0}
    score_tracks(boxes, labels)
    assert all((ours == fresh).all() for ours, fresh in zip((boxes, labels), crowd(), strict=True))


def test_memory_does_not_follow_all_the_pairs():
    boxes, labels = crowd(objects=300, frames=100, side=1000)
    tracemalloc.start()
    score_rows(boxes, labels, [0.5])
    score_tracks(boxes, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * len(boxes) * 300  # bytes for each box and label of one frame


def test_rows_that_wait_in_a_file_give_the_same_scores_in_memory_that_stays_flat(tmp_path, monkeypatch):
    def scored(frames):
        boxes, labels = crowd(objects=40, frames=frames, side=4000)
        save(tmp_path, boxes, labels[np.argsort(labels["track"], kind="stable")])
        tracemalloc.start()
        rows = json.loads(evaluate(tmp_path, "--json", "--frames", "2-").stdout)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return rows, peak, len(boxes)

    in_memory, _, _ = scored(300)
    for name in ("by_frame.RUN_ROWS", "by_frame.HELD_ROWS", "by_frame.BLOCK_ROWS", "text_input.BLOCK_BYTES"):
        monkeypatch.setattr(f"snn_rpn.support.{name}", 30_000 if "BYTES" in name else 2000)
    monkeypatch.setattr("snn_rpn.evaluation.totals.LEAST_MERGED", 2000)
    monkeypatch.setattr(pairs, "BLOCK_PAIRS", 100_000)
    (rows, low, few), (_, high, many) = scored(300), scored(1200)
    assert rows == [pytest.approx(row) for row in in_memory]
    assert high - low < 20 * (many - few)  # a box and a label take over 100 bytes


def test_the_table_and_the_json_gain_the_tracks(tmp_path):
    boxes, labels = crowd()
    save(tmp_path, boxes, labels)
    result, tracks = evaluate(tmp_path), score_tracks(boxes, labels)
    assert not result.stderr
    assert result.stdout.split()[-5::3] == [f"{tracks.hota:.3f}", f"{tracks.idf1:.3f}"]
    *rows, last = json.loads(evaluate(tmp_path, "--json").stdout)
    assert last.keys() > rows[0].keys()


def test_tracks_need_ids(tmp_path):
    boxes, labels = crowd()
    boxes["id"] = 1
    save(tmp_path, boxes, labels)
    assert "two boxes in frame 1 have the id 1" in evaluate(tmp_path).stderr
    boxes["id"] = -1
    save(tmp_path, boxes, labels)
    assert "the boxes have no ids" in evaluate(tmp_path).stdout
    assert {row["metric"] for row in json.loads(evaluate(tmp_path, "--json").stdout)} == {"iou", "fitness"}
    with pytest.raises(UserError, match="the boxes have no ids"):
        score_tracks(boxes, labels)


@pytest.mark.parametrize(("text", "first", "last"), [("10-20", 10, 20), ("50-", 50, 60), ("-9", 1, 9), ("5:5", 5, 5)])
def test_a_range_of_frames(tmp_path, text, first, last):
    sides = crowd()
    save(tmp_path, *sides)
    ranged = evaluate(tmp_path, "--frames", text).stdout
    save(tmp_path, *(rows[(first <= rows["frame"]) & (rows["frame"] <= last)] for rows in sides))
    assert ranged == evaluate(tmp_path).stdout


@pytest.mark.parametrize(("text", "message"), [("9", "FIRST-LAST"), ("9-5", "ends before"), ("99-", "no labels")])
def test_a_wrong_range_gets_one_line(tmp_path, text, message):
    save(tmp_path, *crowd())
    result = evaluate(tmp_path, "--frames", text)
    assert result.exit_code and message in result.stderr and result.stderr.count("\n") == 1


def test_a_warning_when_the_frames_differ(tmp_path):
    boxes, labels = crowd()
    save(tmp_path, boxes, labels[labels["frame"] <= 48])
    warning = evaluate(tmp_path).stderr
    assert "frames 1 to 60, the labels in 1 to 48" in warning and "about 50 would fit" in warning
    assert not evaluate(tmp_path, *warning.split()[-2:]).stderr
    save(tmp_path, boxes[boxes["frame"] > 20], labels)
    assert "--frames 21-60" in evaluate(tmp_path).stderr
    save(tmp_path, boxes, labels[labels["frame"] % 4 == 0])
    assert "one frame in 4" in evaluate(tmp_path).stderr
    save(tmp_path, boxes[boxes["frame"] <= 6], labels[labels["frame"] <= 9])
    assert "the same --frame-ms" in evaluate(tmp_path).stderr
