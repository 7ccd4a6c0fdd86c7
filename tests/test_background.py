"""With no settings, the network sees through noise and steady sources, and says when it cannot."""

import importlib
import json
import logging
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from disturbances import FRAME_MS, HEIGHT, WIDTH, lamp, mixed, mover, noise, pulses, slide
from snn_rpn import Detector, detect, preset
from snn_rpn.boxes_file import read_boxes
from snn_rpn.cli import main
from snn_rpn.evaluation import score
from snn_rpn.labels import read_labels
from snn_rpn_model.spec.formats import LABEL

CONFIG = preset(width=WIDTH, height=HEIGHT, frame_ms=FRAME_MS)
LEARNT_S = 2


def boxes_of(events, config=CONFIG):
    return detect(events, config, origin_us=0)


def between(rows, start_s, stop_s=np.inf):
    t_s = (rows["frame"] - 1) * FRAME_MS / 1000
    return rows[(t_s >= start_s) & (t_s < stop_s)]


def f1(boxes, labels, start_s, stop_s=np.inf):
    return score(between(boxes, start_s, stop_s), between(labels, start_s, stop_s), overlap=0.5).f1


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result


@pytest.mark.parametrize("hz", [0.1, 0.5, 1, 2, 5, 10, 20])
@pytest.mark.parametrize(("size", "binning", "seconds"), [((240, 180), 1, 4), ((640, 480), 1, 1), ((240, 180), 2, 4)])
def test_noise_alone_gives_no_box_from_the_first_frame_on(hz, size, binning, seconds):
    events = noise(hz, seconds, size=size)
    events["x"] //= binning
    events["y"] //= binning
    assert not len(boxes_of(events, preset(width=size[0] // binning, height=size[1] // binning)))


@pytest.mark.parametrize("hz", [0.5, 1.2, 2.1, 5, 10])
@pytest.mark.parametrize("object_px", [45, 90])
def test_noise_gives_no_box_in_large_windows(hz, object_px):
    assert not len(boxes_of(noise(hz, 0.7, size=(640, 480)), preset(width=640, height=480, object_px=object_px)))


@pytest.mark.parametrize(("before_hz", "after_hz"), [(0.1, 5), (5, 0.1)])
def test_boxes_are_right_within_a_second_of_a_step_in_the_noise(before_hz, after_hz):
    events, labels = mover(24, 16, speed=30, stop_s=4)
    boxes = boxes_of(mixed(events, noise(before_hz, 2), noise(after_hz, 4, start_s=2)))
    assert min(f1(boxes, labels, 1, 2), f1(boxes, labels, 3)) >= 0.95


SOURCES = {
    "a lamp": lambda: lamp(90, 80, 20, 20, 200, 5),
    "a lamp at 25 Hz": lambda: lamp(90, 80, 30, 14, 25, 5),
    "a hot row through the object": lambda: lamp(0, 37, WIDTH, 1, 180, 5),
    "two hot columns": lambda: lamp(150, 0, 2, HEIGHT, 120, 5),
    "flicker on a tenth of the pixels": lambda: pulses(*(noise(0.1, 1)[axis] for axis in "xy"), 100, 5),
    "noise on the left third": lambda: noise(5, 5, size=(WIDTH // 3, HEIGHT)),
    "noise on the upper two thirds": lambda: noise(4, 5, size=(WIDTH, 2 * HEIGHT // 3)),
}


@pytest.mark.parametrize("source", SOURCES)
def test_a_steady_source_is_learnt(source):
    events, labels = mover(24, 16, speed=40, start_s=LEARNT_S, stop_s=5)
    assert f1(boxes_of(mixed(events, SOURCES[source](), noise(0.2, 5, seed=1))), labels, LEARNT_S) >= 0.9


def test_a_lamp_is_a_box_for_good_if_learning_is_off():
    events = mixed(lamp(90, 80, 20, 20, 200, 4))
    assert len(between(boxes_of(events, preset(width=WIDTH, height=HEIGHT, frame_ms=FRAME_MS, learn_ms=0)), 3)) == 25


def test_a_place_is_watched_again_soon_after_its_lamp_goes_out():
    events, labels = mover(24, 16, speed=30, start_s=3.5, stop_s=5, left=60)
    assert f1(boxes_of(mixed(events, lamp(50, 20, 80, 36, 200, 3), noise(0.2, 5))), labels, 3.6) >= 0.95


@pytest.mark.parametrize(("width", "speed"), [(16, 10), (16, 25), (30, 15)])
def test_a_walker_who_keeps_moving_is_not_learnt(width, speed):
    seconds = (WIDTH - width - 8) / speed
    events, labels = mover(width, round(2.4 * width), speed, stop_s=seconds)
    assert f1(boxes_of(mixed(events, noise(0.2, seconds))), labels, LEARNT_S) >= 0.95


@pytest.mark.parametrize("gap_px", [30, 60])
def test_a_busy_lane_is_not_learnt(gap_px):
    period_s = (32 + gap_px) / 80
    cars = [mover(32, 16, 80, start_s=start, stop_s=start + 2.5, left=-32) for start in np.arange(0, 12, period_s)]
    events, labels = mixed(*(events for events, _ in cars)), np.concatenate([labels for _, labels in cars])
    boxes = boxes_of(mixed(events, noise(0.2, 14)))
    assert score(between(boxes, 8, 12), between(labels, 8, 12), overlap=0.5).recall >= 0.95


@pytest.mark.parametrize(("size", "object_px"), [((640, 480), 18), ((1280, 720), 18), ((346, 260), 4)])
def test_a_small_object_is_found_on_a_large_sensor(size, object_px):
    events, labels = mover(object_px, object_px, speed=60, stop_s=2)
    config = preset(width=size[0], height=size[1], frame_ms=FRAME_MS, object_px=object_px)
    boxes = boxes_of(mixed(events, noise(0.05, 2, size=size)), config)
    assert score(between(boxes, 0.4), between(labels, 0.4), overlap=0.3).f1 >= 0.9


@pytest.mark.parametrize("window", [5, 12, 16, 24])
def test_setting_the_window_alone_works(window):
    events, labels = mover(36, 24, speed=30, stop_s=3)
    config = preset(width=WIDTH, height=HEIGHT, frame_ms=FRAME_MS, window=window)
    assert f1(boxes_of(mixed(events, noise(1, 3)), config), labels, 0.4) >= 0.9


def pan(speed=60, stop_s=1):
    edges = np.kron(np.random.default_rng(0).random((HEIGHT // 4, 3 * WIDTH)) < 0.06, np.ones((4, 1)))
    return slide(edges, -2 * WIDTH, 0, speed, start_s=0, stop_s=stop_s)


@pytest.mark.parametrize(
    ("make", "counter", "advice"),
    [
        (lambda: noise(60, 1), "saturated_frames", "saturated"),
        (lambda: lamp(0, 0, WIDTH // 2, HEIGHT, 100, 3), "saturated_frames", "--mask"),
        (pan, "restless_frames", "camera"),
    ],
)
def test_it_says_when_it_cannot_see(make, counter, advice, caplog):
    with caplog.at_level(logging.WARNING), Detector(CONFIG) as detector:
        detector.feed(mixed(make()))
        detector.flush()
    assert detector.stats[counter] >= 20
    assert advice in caplog.text


@pytest.mark.parametrize("has_an_object", [True, False])
def test_a_burst_at_the_start_is_told_only_if_there_is_no_box(has_an_object, caplog):
    events = mixed(lamp(0, 0, WIDTH, HEIGHT, 1, 0.01), mover(24, 16, speed=30, stop_s=1)[0])
    config = CONFIG if has_an_object else replace(CONFIG, min_area=WIDTH * HEIGHT + 1)
    with caplog.at_level(logging.WARNING), Detector(config) as detector:
        detector.feed(events)
        detector.flush()
    assert detector.stats["saturated_frames"] > 0
    assert ("saturated" in caplog.text) != has_an_object


@pytest.mark.parametrize(
    ("settings", "advice"), [({}, []), ({"deviations": 0}, ["fixed threshold"]), ({"frame_ms": 250}, ["long frames"])]
)
def test_a_restless_picture_is_given_each_cause_that_the_settings_allow(settings, advice, caplog):
    with caplog.at_level(logging.WARNING):
        boxes_of(mixed(pan()), replace(CONFIG, **settings))
    assert "camera" in caplog.text
    assert [cause for cause in ("fixed threshold", "long frames") if cause in caplog.text] == advice


def test_a_moving_camera_is_named_in_a_recording_of_two_frames(caplog):
    with caplog.at_level(logging.WARNING):
        boxes_of(mixed(pan(speed=100, stop_s=2 * FRAME_MS / 1000)))
    assert "camera" in caplog.text


def test_it_says_nothing_of_what_it_copes_with(caplog):
    events, _ = mover(24, 16, speed=30, stop_s=4)
    with caplog.at_level(logging.WARNING):
        assert len(boxes_of(mixed(events, noise(5, 4), lamp(90, 80, 20, 20, 200, 4))))
    assert not caplog.text


def test_the_suites_disturbances(shared, monkeypatch):
    monkeypatch.syspath_prepend(shared)
    results = importlib.import_module("suite").disturbed(shared / "data/labelled")
    least = {"none": 0.85, "in a corner of 1280x720": 0.75, "rain": 0}
    assert all(f1 >= least.get(name, 0.8) for name, (_, f1, _) in results.items()), results


@pytest.mark.parametrize("frame_ms", [5, 10, 20, 100, 200])
def test_a_real_road_at_any_frame_period(shared, load_clip, frame_ms):
    """The labels, made for 40 ms, are interpolated to the middle of each frame."""
    (events, sensor), labels = load_clip("road-inbound"), read_labels(shared / "data/labelled/road-inbound.gt.txt")
    middles_ms, moved = np.arange(frame_ms / 2, events["t"][-1] / 1000, frame_ms), []
    for track in np.unique(labels["track"]):
        rows = np.sort(labels[labels["track"] == track], order="frame")
        times_ms = (rows["frame"] - 0.5) * 40
        (frames,) = np.nonzero((middles_ms >= times_ms[0] - 20) & (middles_ms <= times_ms[-1] + 20))
        moved.append(np.zeros(len(frames), LABEL))
        moved[-1]["frame"] = frames + 1
        for name in "xywh":
            moved[-1][name] = np.interp(middles_ms[frames], times_ms, rows[name])
    boxes = boxes_of(events, preset(**sensor, frame_ms=frame_ms))
    assert score(boxes, np.concatenate(moved), overlap=0.5, ignore_above=70).f1 >= 0.9


@pytest.mark.parametrize(
    ("name", "options", "frames", "objects"),
    [("noise_bin2", ["--bin", 2], 18, 1), ("small_640", [], 18, 1), ("crowd70", [], 7, 70)],
)
def test_boxes_that_once_vanished(shared, tmp_path, name, options, frames, objects):
    run("detect", shared / f"cases/mishandled/{name}.npz", *options, "-o", tmp_path / "boxes.csv")
    assert np.bincount(read_boxes(tmp_path / "boxes.csv")["frame"])[1 : frames + 1].tolist() == [objects] * frames


def test_a_released_tuned_configuration_gains_the_background_and_keeps_its_score(shared, tmp_path):
    clip, output = shared / "data/labelled/walkers-a", tmp_path / "boxes.csv"
    run("detect", f"{clip}.npz", "--config", shared / "released/walkers-tuned.toml", "-o", output)
    assert score(read_boxes(output), read_labels(clip.with_suffix(".gt.txt")), overlap=0.5).f1 >= 0.75


@pytest.mark.parametrize("stored", [False, True])
def test_the_paper_preset_gives_its_released_boxes(shared, tmp_path, stored):
    options = ["--config", shared / "released/paper-config.toml"] if stored else ["--preset", "paper"]
    clip, output, stats = shared / "data/labelled/road-inbound.npz", tmp_path / "boxes.csv", tmp_path / "stats.json"
    run("detect", clip, *options, "--sensor", "346x260", "--frame-ms", 40, "-o", output, "--stats", stats)
    names = ["frame", "t_us", "x", "y", "w", "h", "score"]
    assert read_boxes(output)[names].tolist() == read_boxes(shared / "released/road-paper-boxes.csv")[names].tolist()
    assert json.loads(stats.read_text())["saturated_frames"] == 0
