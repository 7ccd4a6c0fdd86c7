"""What the default preset promises, given nothing but the sensor size and the frame period."""

from dataclasses import replace

import numpy as np
import pytest

from snn_rpn import detect, preset
from snn_rpn.baselines import BASELINES
from snn_rpn.evaluation import score, scores
from snn_rpn.labels import read_labels
from snn_rpn_model.scene import TABLE_I, SceneSpec, generate

CLIPS = {"road-inbound": (40, 70), "highway-a": (66, 80), "walkers-a": (100, 0)}


def f1(scene, name="default", backend="model"):
    boxes = detect(scene.events, preset(name, width=scene.width, height=scene.height), backend, origin_us=0)
    return score(boxes, scene.labels, overlap=0.3).f1


def test_the_labelled_clips(shared, load_clip):
    results = {}
    for name, (frame_ms, ignore_above) in CLIPS.items():
        events, sensor = load_clip(name)
        boxes = detect(events, preset(**sensor, frame_ms=frame_ms))
        labels = read_labels(shared / f"data/labelled/{name}.gt.txt")
        results[name] = np.array([s.f1 for s in scores(boxes, labels, (0.3, 0.5, 0.7), ignore_above=ignore_above)])
    assert (np.mean([*results.values()], axis=0) >= (0.90, 0.83, 0.65)).all(), results
    assert (results["road-inbound"][1:] >= (0.93, 0.80)).all()


def test_a_real_car_with_a_trail_is_one_box(load_clip):
    events, sensor = load_clip("car_atis")
    boxes = detect(events, preset(**sensor))
    on_the_road = np.bincount(boxes["frame"][boxes["y"] + boxes["h"] > 140])
    assert np.mean(on_the_road[46:67] == 1) >= 0.9  # 1.5 s to 2.2 s


@pytest.mark.parametrize("name", TABLE_I)
def test_it_beats_the_paper_and_the_baselines(name):
    scene = generate(TABLE_I[name])
    assert f1(scene) > max(f1(scene, "paper"), *(f1(scene, backend=backend) for backend in BASELINES.values()))


def test_a_large_sensor_scores_like_its_small_twin():
    spec = SceneSpec(duration_s=4)
    assert f1(generate(replace(spec, width=1280, height=720))) == pytest.approx(f1(generate(spec)), abs=0.05)


@pytest.mark.parametrize("frame_ms", [10, 33.333, 100, 250])
def test_noise_gives_no_boxes(frame_ms):
    noise = generate(SceneSpec(duration_s=60, objects_per_minute=0, noise_hz=1, hot_pixels=20, hot_pixel_hz=1000))
    assert not len(detect(noise.events, preset(frame_ms=frame_ms)))
