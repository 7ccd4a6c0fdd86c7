from functools import partial

import cv2
import numpy as np
import pytest

from snn_rpn import Detector, detect, preset
from snn_rpn.baselines import BASELINES
from snn_rpn.baselines.mean_shift import MeanShift, MeanShiftSettings
from snn_rpn.baselines.median import Median, MedianSettings
from snn_rpn.evaluation import score
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.formats import EVENT

each_baseline = pytest.mark.parametrize("method", BASELINES.values(), ids=BASELINES)


@pytest.fixture(scope="module")
def scene():
    return generate(SceneSpec(duration_s=4, objects_per_minute=45, seed=2))


def filled(x, y, w, h, count, duration_us=100_000):
    rng = np.random.default_rng(x)
    events = np.zeros(count, EVENT)
    events["t"] = np.sort(rng.integers(duration_us, size=count))
    events["x"], events["y"] = x + rng.integers(w, size=count), y + rng.integers(h, size=count)
    return events


@pytest.mark.parametrize("block", [(6, 3), (2, 2), (7, 5)])
def test_median_and_components_agrees_with_opencv(block):
    block_w, block_h = block
    config, events = preset(width=64, height=48), filled(0, 0, 64, 48, 2200, duration_us=99_000)
    boxes = detect(events, config, partial(Median, settings=MedianSettings(*block, 30)), 0)
    expected = []
    for frame in (1, 2, 3):
        image = np.zeros((48, 64), np.uint8)
        own = events[events["t"] // config.frame_us + 1 == frame]
        image[own["y"], own["x"]] = 1
        rows = np.maximum.reduceat(cv2.medianBlur(image, 3), np.arange(0, 48, block_h))
        blocks = np.maximum.reduceat(rows, np.arange(0, 64, block_w), axis=1)
        for x, y, w, h in cv2.connectedComponentsWithStats(blocks, connectivity=8)[2][1:, :4] * np.tile(block, 2):
            expected.append((frame, x, y, min(w, 64 - x), min(h, 48 - y)))
    assert len(boxes) > 3
    assert sorted(boxes[["frame", *"xywh"]].tolist()) == sorted(box for box in expected if box[3] * box[4] >= 30)


def test_mean_shift_learns_size_and_aspect():
    events = np.sort(np.concatenate([filled(20, 30, 40, 16, 9000), filled(150, 90, 14, 30, 9000)]), order="t")
    settings = MeanShiftSettings(4, 0.01, 0.01, 2, 1.5, 20, 50, 32)
    boxes = detect(events, preset(dead_time_ms=0), partial(MeanShift, settings=settings), 0)
    found = sorted(boxes[boxes["frame"] == 2][list("xywh")].tolist())
    assert np.array(found) == pytest.approx(np.array([(20, 30, 40, 16), (150, 90, 14, 30)]), abs=3)


def test_mean_shift_as_jaer_ships_it_has_one_size():
    config = preset(dead_time_ms=0)
    boxes = detect(filled(100, 80, 28, 14, 3000), config, partial(MeanShift, settings=MeanShiftSettings.jaer(config)))
    assert set(boxes[["w", "h"]].tolist()) == {(48, 48)}


@each_baseline
def test_defaults_find_traffic(method, scene):
    assert score(detect(scene.events, preset(), method), scene.labels, 0.3).f1 > 0.6


@each_baseline
def test_noise_and_hot_pixels_give_no_boxes(method):
    noise = generate(SceneSpec(duration_s=3, objects_per_minute=0, noise_hz=1, hot_pixels=20, hot_pixel_hz=9000))
    assert len(detect(noise.events, preset(), method)) == 0


@each_baseline
def test_chunks_have_no_effect_and_quiet_frames_close(method, scene):
    detector = Detector(preset(), method)
    parts = [detector.feed(chunk) for chunk in np.array_split(scene.events, 301)]
    assert np.array_equal(np.concatenate([*parts, detector.advance(4_100_000)]), detect(scene.events, preset(), method))


@each_baseline
def test_a_gap_of_hours_strays_and_the_clock(method):
    config, burst = preset(frame_ms=40), filled(100, 80, 40, 20, 6000, duration_us=40_000)
    later = burst.copy()
    later["t"] += 10 * 3600 * 10**6
    later["x"][0] = 240
    backend = method(config, -40_000)
    boxes = np.concatenate([backend.feed(burst), backend.feed(later), backend.flush()])
    assert set(boxes[["frame", "t_us"]].tolist()) == {(2, 0), (900_002, 36_000_000_000)}
    assert (backend.stats["events"], backend.stats["dropped"]) == (12_000, 1)
