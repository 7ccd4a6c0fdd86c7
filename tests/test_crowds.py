"""Many objects at once, and what is said of those that give no box."""

import json
import subprocess
import sys

import numpy as np
import pytest

from snn_rpn import Detector, detect, preset
from snn_rpn.support.alerts import Alerts
from snn_rpn_model.spec.formats import EVENT

FRAME_US, FRAMES = 50_000, 12
SMALL = {"window": 8, "stride": 6, "bin_px": 2, "threshold": 5.2, "min_spikes": 50, "steady_spikes": 160}


def squares(corners, side=12, step=1, frames=FRAMES):
    """Every pixel of each square has an event in each frame, and they move `step` pixels to the right."""
    frame, which, y, x = np.indices((frames, len(corners), side, side)).reshape(4, -1)
    left, top = np.array(corners).T
    events = np.zeros(len(frame), EVENT)
    events["x"], events["y"] = left[which] + x + step * frame, top[which] + y
    events["t"] = frame * FRAME_US + np.random.default_rng(0).integers(1000, 9000, len(frame))
    return events[np.argsort(events["t"], kind="stable")]


def crowd(count, columns=25):
    return squares([(6 + 24 * (n % columns), 6 + 24 * (n // columns)) for n in range(count)])


def vga(**parameters):
    return preset(frame_ms=FRAME_US / 1000, **{"width": 640, "height": 480} | SMALL | parameters)


@pytest.mark.parametrize(
    ("count", "size", "fills_the_picture"),
    [(70, {}, False), (500, {"width": 1280, "height": 720}, False), (500, {}, True)],
)
def test_each_of_a_crowd_has_a_box(count, size, fills_the_picture, caplog):
    """A crowd that fills the picture and moves as one looks like a moving camera, so the warning names both."""
    boxes = detect(crowd(count), vga(**size))
    assert np.bincount(boxes["frame"]).tolist() == [0] + [count] * FRAMES
    assert max(boxes["w"].max(), boxes["h"].max()) <= 14
    assert ["unless a crowd fills it" in message for message in caplog.messages] == [True] * fills_the_picture


def small(name="default", **parameters):
    return preset(name, frame_ms=FRAME_US / 1000, **parameters)


def noise(hz, frames):
    rng, events = np.random.default_rng(0), np.zeros(round(hz * 240 * 180 * frames * FRAME_US / 1e6), EVENT)
    events["t"] = np.linspace(0, frames * FRAME_US - 1, len(events))
    events["x"], events["y"] = rng.integers(240, size=len(events)), rng.integers(180, size=len(events))
    return events


def test_the_limit_is_named_once_with_all_that_it_dropped(caplog):
    assert len(detect(crowd(70), vga(max_objects=60))) == 60 * FRAMES
    [message] = caplog.messages
    assert f"max_objects = 60: {10 * FRAMES}; raise max_objects" in message
    assert caplog.records[0].name.startswith("snn_rpn.")


def test_a_stream_is_warned_at_once_and_only_once(caplog):
    frames = np.split(crowd(70), FRAMES)
    with Detector(vga(max_objects=60), name="camera") as detector:
        detector.feed(frames[0])
        assert not caplog.messages
        detector.feed(frames[1])
        assert caplog.messages[0].startswith("camera: so far, ")
        detector.feed(np.concatenate(frames[2:]))
        detector.flush()
    assert len(caplog.messages) == 1
    assert detector.stats["rejected_max_objects"] == detector.stats["rejected_max_objects_heavy"] == 10 * FRAMES


def test_dropped_specks_are_counted_with_no_warning(caplog):
    events = np.concatenate([squares([(20, 20)]), squares([(x, 100) for x in range(20, 200, 24)], side=4)])
    with Detector(small(max_objects=2)) as detector:
        detector.feed(np.sort(events, order="t"))
        detector.flush()
    assert detector.stats["boxes"] == FRAMES
    assert detector.stats["rejected_max_objects"] > 0 == detector.stats["rejected_max_objects_heavy"]
    assert not caplog.records


def test_of_several_recordings_the_warning_names_its_own(tmp_path):
    for name, count in (("few", 5), ("many", 70)):
        np.savez(tmp_path / f"{name}.npz", events=crowd(count), width=640, height=480)
    options = [f"--set={name}={value}" for name, value in (SMALL | {"max_objects": 60}).items()]
    command = [sys.executable, "-c", "from snn_rpn.cli import main; main()", "detect", "few.npz", "many.npz", *options]
    command += ["--frame-ms=50", "--output=boxes", "--stats=stats.json"]
    [line] = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr.splitlines()
    assert line.startswith("many.npz: ") and f"max_objects = 60: {10 * FRAMES};" in line
    stats = json.loads((tmp_path / "stats.json").read_text())
    assert [stats[name]["rejected_max_objects"] for name in ("few.npz", "many.npz")] == [0, 10 * FRAMES]


@pytest.mark.parametrize(
    ("name", "rule", "value"),
    [
        ("default", "min_spikes", 9000),
        ("default", "min_density", 4.0),
        ("default", "min_area", 9000),
        ("paper", "min_area", 9000),
    ],
)
def test_the_rule_that_leaves_no_box_is_counted_and_named(name, rule, value, caplog):
    events = squares([(20, 20)], side=36, step=2, frames=20)
    assert len(detect(events, small(name))) == 20 and not caplog.records
    # A journey would vouch for it, however faint.
    with Detector(small(name, travel_px=2048, **{rule: value})) as detector:
        assert not len(detector.feed(events)) and not caplog.records
        detector.flush()
    counts = {key: count for key, count in detector.stats.items() if key.startswith("rejected") and count}
    assert counts.keys() == {f"rejected_{rule}", f"rejected_{rule}_strong"}
    assert counts[f"rejected_{rule}"] == 20
    [message] = caplog.messages
    assert "there is no box" in message and f"{rule} = {value} rejected" in message


def test_rejections_beside_boxes_give_no_warning(caplog):
    events = np.concatenate([squares([(20, y)], side, step=2, frames=20) for y, side in ((20, 36), (100, 20))])
    with Detector(small(min_area=900)) as detector:
        detector.feed(np.sort(events, order="t"))
        detector.flush()
    assert detector.stats["boxes"] == 20 and detector.stats["rejected_min_area_strong"] > 5
    assert not caplog.records


@pytest.mark.parametrize("name", ["default", "paper"])
@pytest.mark.parametrize("hz", [0, 0.1, 1, 1.2, 1.5, 2, 5, 8, 20])
def test_noise_is_never_taken_for_rejected_objects(name, hz, caplog):
    """No box can pass this `min_area`, so any strong candidate would be reported."""
    assert not len(detect(noise(hz, 100), small(name, min_area=10**6)))
    assert "there is no box" not in caplog.text


def test_a_lamp_is_not_taken_for_a_rejected_object(caplog):
    assert not len(detect(squares([(20, 20)], step=0, frames=60), small(min_area=9000)))
    assert "there is no box" not in caplog.text


@pytest.mark.parametrize(
    ("stats", "max_objects", "words"),
    [
        ({"softcore_objects": 60, "rejected_max_objects_heavy": 3}, 1000, "more softcore_objects, or"),
        ({"softcore_objects": 9, "rejected_max_objects_heavy": 3}, 9, "more softcore_objects and max_objects"),
        ({"softcore_objects": 60}, 9, "keeps 60 objects, not max_objects = 9"),
    ],
)
def test_a_soft_cores_limit_needs_a_new_build(stats, max_objects, words, caplog):
    Alerts(preset(max_objects=max_objects)).check(stats)
    [message] = caplog.messages
    assert words in message
