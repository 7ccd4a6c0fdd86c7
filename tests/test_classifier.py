"""Each box's events and patch, and the datasets."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from commands import run
from recordings import FRAME_MS, SIZE, make_events, moving_square, shifted
from snn_rpn import UserError, box_events, box_patches, detect, preset, write_dataset
from snn_rpn.boxes_file import read_boxes
from snn_rpn.cli import main
from snn_rpn.labels import read_labels
from snn_rpn_model.spec.formats import BOX

CONFIG = preset(width=SIZE[0], height=SIZE[1], frame_ms=FRAME_MS)
CLEAN = moving_square()
FRAMES = f"--frame-ms {FRAME_MS}"

pytestmark = pytest.mark.usefixtures("clip")


def boxes_at(*rows):
    boxes = np.zeros(len(rows), BOX)
    boxes[["frame", *"xywh"]] = list(rows)
    return boxes


def inside(events, frame, region):
    x, y, w, h = region
    is_inside = (events["x"] >= x) & (events["x"] < x + w) & (events["y"] >= y) & (events["y"] < y + h)
    return events[is_inside & (events["t"] // CONFIG.frame_us + 1 == frame)]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*.*")}


@pytest.mark.parametrize("chunks", [1, 7, 1000])
def test_each_box_of_detect_gets_its_events_however_the_stream_is_cut(chunks):
    events = np.concatenate([CLEAN, shifted(CLEAN, 10**10)])
    crops = list(box_events(np.array_split(events, chunks), CONFIG))
    assert_array_equal(np.array([crop.box for crop in crops]), detect(events, CONFIG))
    for box, own, region in crops:
        assert_array_equal(own, inside(events, box["frame"], region))


def test_a_crop_comes_before_the_stream_has_ended_and_survives_a_reused_array():
    def chunks():
        buffer = CLEAN[:100].copy()
        for start in range(0, len(CLEAN) // 2, 100):
            buffer[:] = CLEAN[start : start + 100]
            yield buffer
        raise AssertionError("read too far")

    box, events, region = next(box_events(chunks(), CONFIG))
    assert_array_equal(events, inside(CLEAN, box["frame"], region))


def test_padding_is_a_share_of_each_side_and_stops_at_the_border():
    boxes = boxes_at((2, 100, 50, 15, 40), (1, 230, 0, 10, 10))
    assert [crop.region for crop in box_events(CLEAN, CONFIG, boxes)] == [(228, 0, 12, 12), (97, 42, 21, 56)]


def test_a_patch_keeps_polarity_place_and_proportions():
    events = make_events([1, 2, 3, 4], [0, 3, 3, 9], [0, 1, 1, 9], [0, 1, 1, 1])
    (patch,) = box_patches(events, CONFIG, boxes_at((1, 0, 0, 4, 2)), size=8, padding=0)
    expected = np.zeros((2, 8, 8), np.float32)
    expected[0, 2:4, :2], expected[1, 4:6, 6:] = 1, 2
    assert patch.region == (0, -1, 4, 4)
    assert_array_equal(patch.pixels, expected, strict=True)


@pytest.mark.parametrize("size", [(7, 7), (32, 96)])
def test_a_patch_loses_no_event(size):
    for box, pixels, region in box_patches(CLEAN, CONFIG, size=size):
        assert pixels.shape == (2, size[1], size[0])
        assert_allclose(pixels.sum(0).mean() * region[2] * region[3], len(inside(CLEAN, box["frame"], region)), 1e-4)


def test_all_is_in_the_sensors_pixels_through_flips_a_region_a_mask_and_binning():
    options = f"--flip-x --flip-y --roi 11,3,120,90 --bin 2 --mask 40,10,3,3 --start 0.04 {FRAMES}"
    run(f"detect clip.npz -o boxes.csv {options}")
    run(f"dataset clip.npz -o found {options}")
    run(f"dataset clip.npz -o given --boxes boxes.csv {options}")
    assert contents("found") == contents("given")
    boxes, coco = read_boxes("boxes.csv"), json.loads(Path("found/annotations.json").read_text())
    assert len(boxes) > 3
    assert [(a["image_id"], *a["bbox"]) for a in coco["annotations"]] == boxes[["frame", *"xywh"]].tolist()
    events = make_events(CLEAN["t"], SIZE[0] - 1 - CLEAN["x"], SIZE[1] - 1 - CLEAN["y"])
    events = events[(events["x"] < 40) | (events["x"] > 42) | (events["y"] < 10) | (events["y"] > 12)]
    last = coco["images"][-1]
    lit = np.asarray(Image.open(Path("found/images", last["file_name"]))).any(axis=2)
    assert lit.shape == (last["height"], last["width"]) == SIZE[::-1]
    assert set(zip(*np.nonzero(lit), strict=True)) == set(
        inside(events, last["id"], (11, 3, 120, 90))[["y", "x"]].tolist()
    )


def test_a_picture_counts_on_in_red_and_off_in_blue():
    events = make_events([1, 2, 3, 4], [5, 5, 5, 6], [7, 7, 7, 7], [1, 1, 0, 0])
    assert write_dataset(events, CONFIG, "out", boxes_at((1, 4, 4, 8, 8))) == (1, 1)
    assert np.asarray(Image.open("out/images/frame_000001.png"))[7, 5:7].tolist() == [[191, 159, 128], [0, 64, 128]]


def test_yolo_has_centres_and_sizes_as_shares_beside_each_picture():
    write_dataset(CLEAN, CONFIG, "out", boxes_at((3, 60, 0, 120, 45), (3, 228, 171, 50, 50)), format="yolo")
    assert sorted(map(str, contents("out"))) == [
        "data.yaml",
        "images/train/frame_000003.png",
        "labels/train/frame_000003.txt",
    ]
    assert_allclose(
        np.loadtxt("out/labels/train/frame_000003.txt"), [[0, 0.5, 0.125, 0.5, 0.25], [0, 0.975, 0.975, 0.05, 0.05]]
    )


def test_patches_have_an_index_that_is_a_boxes_file():
    run(f"dataset clip.npz -o out --format patches --size 16x24 --every 2 {FRAMES}")
    assert_array_equal(read_boxes("out/patches.csv"), detect(CLEAN, CONFIG)[::2])
    for row in csv.DictReader(Path("out/patches.csv").read_text().splitlines()):
        assert Image.open(Path("out/images", row["file_name"])).size == (16, 24)


def test_a_boxes_file_brings_its_frame_period_and_origin():
    run(f"detect clip.npz -o boxes.csv --origin-us -5000 {FRAMES}")
    run(f"dataset clip.npz -o found --origin-us -5000 {FRAMES}")
    run("dataset clip.npz -o given --boxes boxes.csv")
    assert contents("found") == contents("given")
    assert "the boxes' is 20 ms" in run("dataset clip.npz -o a --boxes boxes.csv --frame-ms 40", 1).stderr
    assert "starts at -5000" in run("dataset clip.npz -o a --boxes boxes.csv --origin-us 0", 1).stderr


def test_boxes_that_miss_the_events_are_reported(caplog):
    write_dataset(CLEAN, CONFIG, "out", boxes_at((1, 500, 0, 9, 9), (99, 0, 0, 9, 9)))
    assert "outside the picture: 1 of 2" in caplog.text and "after the events: 1 of 2" in caplog.text
    assert json.loads(Path("out/annotations.json").read_text())["annotations"] == []


def test_only_an_empty_folder_is_filled():
    Path("out").mkdir()
    run("dataset clip.npz -o out")
    Path("out/annotations.json").write_text("a week of labelling")
    before = contents("out")
    assert "not empty" in run("dataset clip.npz -o out", 1).stderr
    assert contents("out") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o clip.npz", "give a folder"),
        ("-o -", "give a folder"),
        ("-o no/such", "does not exist"),
        ("-o a --padding nan", "padding"),
        ("-o a --size 32", "only patches"),
        ("-o a --format patches --size 0", "size"),
        ("-o a --format patches --size big", "WIDTHxHEIGHT"),
        ("-o a --boxes none.csv", "none.csv"),
        ("-o a --sensor 64x64", "outside"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(options, message):
    result = CliRunner().invoke(main, f"dataset clip.npz {options}".split(), catch_exceptions=False)
    assert result.exit_code and message in result.stderr and result.stderr.count("\n") == 1
    assert list(Path().iterdir()) == [Path("clip.npz")]


def test_a_mistake_in_python_is_raised_at_the_call():
    for source, boxes in (("clip.npz", None), (CLEAN, [(1, 2, 3, 4)])):
        with pytest.raises(UserError):
            box_events(source, CONFIG, boxes)


def test_the_default_padding_covers_the_labels_of_a_real_road(shared, load_clip):
    events, size = load_clip("road-inbound")
    labels = read_labels(shared / "data/labelled/road-inbound.gt.txt")
    labels = labels[~labels["ignore"]]
    covered = np.zeros(len(labels), bool)
    for box, _, (x, y, w, h) in box_events(events, preset(**size, frame_ms=40)):
        across = np.minimum(labels["x"] + labels["w"], x + w) - np.maximum(labels["x"], x)
        down = np.minimum(labels["y"] + labels["h"], y + h) - np.maximum(labels["y"], y)
        covered |= (labels["frame"] == box["frame"]) & (across.clip(0) * down > 0.9 * labels["w"] * labels["h"])
    assert covered.mean() >= 0.9
