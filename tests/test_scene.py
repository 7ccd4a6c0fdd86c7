from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from snn_rpn import UserError
from snn_rpn_model.scene import TABLE_I, SceneSpec, generate
from snn_rpn_model.scene.traffic import plan_traffic

QUIET = {"noise_hz": 0, "hot_pixels": 0}
PAPER_TABLE = {
    "50m-day": (58.9898, (40, 20), 927_242),
    "50m-night": (59.9599, (38, 18), 771_646),
    "100m-day": (60.0291, (28, 14), 630_885),
    "100m-night": (59.9599, (27, 14), 480_272),
    "150m-day": (58.9897, (19, 11), 583_646),
    "150m-night": (59.9593, (19, 11), 479_242),
}
scene_of = cache(generate)


def frames_of(scene, spec):
    return scene.events["t"] // round(spec.frame_ms * 1000) + 1


def share_inside_labels(scene, spec, margin_px):
    inside = np.zeros(len(scene.events), bool)
    frames = frames_of(scene, spec)
    for frame, x, y, w, h in scene.labels[["frame", *"xywh"]].tolist():
        span = slice(*np.searchsorted(frames, [frame, frame + 1]))
        dx, dy = scene.events["x"][span] + 0.5 - x - w / 2, scene.events["y"][span] + 0.5 - y - h / 2
        inside[span] |= (abs(dx) <= w / 2 + margin_px) & (abs(dy) <= h / 2 + 1)
    return inside.mean()


@pytest.mark.parametrize("name", PAPER_TABLE)
def test_presets_follow_table_i(name):
    duration_s, car_px, count = PAPER_TABLE[name]
    spec = TABLE_I[name]
    events = generate(spec).events
    assert len(events) == pytest.approx(count, rel=0.2)
    assert duration_s - 0.01 < events["t"][-1] / 1e6 < duration_s
    assert (np.diff(events["t"]) >= 0).all()
    assert len(generate(replace(spec, objects_per_minute=0)).events) < 0.4 * len(events)
    movers = plan_traffic(spec, np.random.default_rng(0))
    assert len({mover.kind for mover in movers}) == 6
    cars = [(mover.w, mover.h) for mover in movers if mover.kind.size == (1, 1)]
    assert np.mean(cars, axis=0) == pytest.approx(car_px, rel=0.08)


def test_the_seed_decides_everything():
    spec = SceneSpec(duration_s=2)
    first, again, other = generate(spec), generate(spec), generate(replace(spec, seed=1))
    assert np.array_equal(first.events, again.events) and np.array_equal(first.labels, again.labels)
    assert not np.array_equal(first.events, other.events)


def test_by_day_events_fall_within_labels_and_at_night_headlights_add_more():
    day = SceneSpec(duration_s=6, frame_ms=5, **QUIET)
    night = replace(day, night=True)
    assert share_inside_labels(scene_of(day), day, margin_px=1.5) > 0.995
    assert 0.7 < share_inside_labels(scene_of(night), night, margin_px=1.5) < 0.97


@pytest.mark.parametrize("seed", range(3))
def test_labels_are_tight_and_at_the_middle_of_the_frame(seed):
    spec = SceneSpec(duration_s=4, objects_per_minute=15, seed=seed, **QUIET)  # one car
    scene = generate(spec)
    whole = scene.labels[(scene.labels["x"] > 5) & (scene.labels["x"] + scene.labels["w"] < 235)][1:-1]
    step = abs(whole["x"][1] - whole["x"][0])
    errors = []
    for frame, x, y, w, h in whole[["frame", *"xywh"]].tolist():
        events = scene.events[frames_of(scene, spec) == frame]
        seen = (events["x"].min(), events["x"].max() + 1, events["y"].min(), events["y"].max() + 1)
        errors.append(np.subtract(seen, (x - step / 2, x + w + step / 2, y, y + h)))
    assert len(errors) > 10
    assert np.abs(np.mean(errors, axis=0)).max() < 1


def test_a_pixel_ends_where_it_began_once_the_traffic_has_passed():
    """What sets a log-intensity pixel apart from sprinkled points."""
    scene = generate(SceneSpec(duration_s=20, objects_per_minute=3, seed=4, **QUIET))
    assert scene.labels["frame"].min() > 1 and scene.labels["frame"].max() < 590
    pixel = scene.events["y"].astype(int) * 240 + scene.events["x"]
    total, net = np.bincount(pixel), np.bincount(pixel, scene.events["p"] * 2.0 - 1)
    busy = total >= 12
    assert busy.sum() > 500
    assert np.std(net[busy]) < 0.6 * np.sqrt(total[busy].mean())  # random signs would give 1


def test_hidden_and_barely_entered_objects_are_to_be_ignored():
    labels = scene_of(SceneSpec(duration_s=10, objects_per_minute=150, **QUIET)).labels
    at_border = (labels["x"] == 0) | (labels["x"] + labels["w"] == 240)
    assert (labels["ignore"] & at_border).any() and (labels["ignore"] & ~at_border).any()
    for track in np.unique(labels["track"]):
        own = labels[labels["track"] == track]
        assert (own["w"][~own["ignore"]] >= own["w"].max() / 2 - 1e-6).all()
    assert (labels["x"] >= 0).all() and (labels["x"] + labels["w"] <= 240).all()


@pytest.mark.parametrize("stop_s", [0, 2])
def test_vehicles_in_one_lane_never_touch(stop_s):
    movers = plan_traffic(SceneSpec(duration_s=30, objects_per_minute=200, stop_s=stop_s), np.random.default_rng(0))
    t_s = np.arange(0, 60, 0.02)
    for lane in {mover.lane for mover in movers if not mover.kind.walks}:
        covered = np.zeros((len(t_s), 240), int)
        for mover in (mover for mover in movers if mover.lane == lane):
            offset = np.arange(240) - mover.corner(t_s)[0][:, None]
            covered += (offset >= 0) & (offset < mover.w)
        assert covered.max() == 1


ONE_CAR = SceneSpec(duration_s=10, objects_per_minute=6, seed=4, **QUIET)


def test_an_object_that_stops_makes_no_events_and_then_goes_on():
    spec = replace(ONE_CAR, duration_s=15, objects_per_minute=4, seed=3, stop_s=2)
    scene = generate(spec)
    whole = scene.labels[~scene.labels["ignore"]]
    standing = whole["frame"][1:][abs(np.diff(whole["x"])) + abs(np.diff(whole["w"])) < 1e-6]
    assert len(standing) == pytest.approx(2000 / spec.frame_ms, abs=2)
    assert not np.isin(frames_of(scene, spec), standing[1:-1]).any()
    assert whole["x"].min() == 0 and (whole["x"] + whole["w"]).max() == 240
    assert share_inside_labels(scene, spec, margin_px=4) > 0.99


def test_walkers_on_one_pavement_cross():
    labels = generate(SceneSpec(duration_s=6, objects_per_minute=0, walkers_per_minute=20, **QUIET)).labels
    one, other = (labels[labels["track"] == track] for track in (1, 2))
    apart = one["x"] - other["x"]
    assert apart[0] * apart[-1] < 0 and labels["ignore"][labels["frame"] == one["frame"][abs(apart).argmin()]].any()


def test_a_pole_hides_its_columns_alone():
    events, hidden = scene_of(ONE_CAR).events, generate(replace(ONE_CAR, poles=1)).events
    behind = (events["x"] >= 118) & (events["x"] < 122)
    assert behind.any() and np.array_equal(hidden, events[~behind])


def test_foliage_comes_in_gusts_and_a_lamp_is_steady():
    spec, swings = SceneSpec(duration_s=6, objects_per_minute=0, **QUIET), {}
    for name in ("trees", "lamps"):
        scene = generate(replace(spec, **{name: 1}))
        assert not len(scene.labels) and abs(scene.events["x"].astype(int) - 120).max() < 25
        counts = np.bincount(scene.events["t"] // 500_000)[1:]  # once the pixels have settled
        swings[name] = counts.std() / counts.mean()
    assert swings["trees"] > 0.3 and swings["lamps"] < 0.02


def test_a_wake_trails_its_object():
    slow = replace(ONE_CAR, wake_ms=60)
    assert share_inside_labels(scene_of(ONE_CAR), ONE_CAR, margin_px=4) > 0.995
    assert share_inside_labels(generate(slow), slow, margin_px=4) < 0.98


def test_noise_alone():
    scene = generate(SceneSpec(duration_s=2, objects_per_minute=0, noise_hz=1, hot_pixels=5, hot_pixel_hz=9000))
    counts = np.bincount(scene.events["y"].astype(int) * 240 + scene.events["x"])
    assert len(scene.labels) == 0
    assert counts[counts > 100] == pytest.approx([18_000] * 5, rel=0.05)
    assert counts[counts <= 100].mean() == pytest.approx(2, rel=0.02)


def test_a_larger_sensor_sees_the_same_traffic():
    spec = SceneSpec(duration_s=1, objects_per_minute=120)
    small, large = generate(spec), generate(replace(spec, width=480, height=360))
    assert np.array_equal(small.labels[["frame", "track"]], large.labels[["frame", "track"]])
    for key in "xywh":
        shown = ~small.labels["ignore"] & ~large.labels["ignore"]
        assert large.labels[key][shown] == pytest.approx(2 * small.labels[key][shown], abs=2)


@pytest.mark.parametrize("mistake", [{"duration_s": 0}, {"noise_hz": -1}, {"width": 5}, {"frame_ms": float("nan")}])
def test_impossible_scenes_are_refused(mistake):
    with pytest.raises(UserError, match=next(iter(mistake))):
        SceneSpec(**mistake)
