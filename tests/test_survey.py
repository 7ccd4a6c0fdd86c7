"""What `info` says of noise, flicker, lamps, and hot pixels, rows and columns."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from snn_rpn import open_recording
from snn_rpn.cli import main
from snn_rpn.recordings.summary import summarise
from snn_rpn.recordings.survey import Survey
from snn_rpn_model.scene import TABLE_I, SceneSpec, generate
from snn_rpn_model.spec.formats import EVENT

WIDTH, HEIGHT, DURATION_US = 240, 180, 4_000_000
NOTHING = {"flicker": None, "hot_rows": [], "hot_columns": [], "lamps": [], "hot_pixels": []}


def events_of(t, pixels, p):
    events = np.empty(len(t), EVENT)
    events["t"], events["x"], events["y"], events["p"] = t, pixels % WIDTH, pixels // WIDTH, p
    return events


def region(x, y, w, h):
    return np.arange(WIDTH * HEIGHT).reshape(HEIGHT, WIDTH)[y : y + h, x : x + w].ravel()


ALL = region(0, 0, WIDTH, HEIGHT)


def some(share, pixels=ALL):
    return np.random.default_rng(1).choice(pixels, round(share * len(pixels)), replace=False)


def at_random(hz, pixels=ALL):
    rng, count = np.random.default_rng(len(pixels)), round(hz * len(pixels) * DURATION_US / 1e6)
    return events_of(rng.integers(0, DURATION_US, count), rng.choice(pixels, count), rng.integers(0, 2, count))


def lit(hz, pixels, chance=1):
    """An ON and an OFF event in each cycle."""
    rng = np.random.default_rng(2)
    edges = np.arange(round(2 * hz * DURATION_US / 1e6)).repeat(len(pixels))
    t = (edges + rng.uniform(0, 0.3, len(edges))) * 1e6 / (2 * hz)
    return events_of(t, np.resize(pixels, len(t)), edges % 2)[rng.random(len(t)) < chance]


def shutter(hz, share):
    rng = np.random.default_rng(3)
    frames = np.arange(round(hz * DURATION_US / 1e6)).repeat(round(share * len(ALL)))
    t = frames * 1e6 / hz + rng.integers(0, 2000, len(frames))
    return events_of(t, rng.choice(ALL, len(t)), rng.integers(0, 2, len(t)))


def flicker(kind, hz, share):
    return {"kind": kind, "frequency_hz": pytest.approx(hz, abs=0.2), "share": pytest.approx(share, rel=0.15)}


def regions(places):
    return [(place["x"], place["y"], place["w"], place["h"]) for place in places]


def named(found):
    return {name for name in NOTHING if found[name]}


@pytest.fixture(scope="module")
def traffic():
    return generate(SceneSpec(duration_s=DURATION_US / 1e6, objects_per_minute=120, noise_hz=0, hot_pixels=0)).events


@pytest.fixture
def info(tmp_path, traffic):
    """Of traffic, with more events added."""

    def run(*parts, options="--json", scene=traffic):
        events = np.concatenate([scene, *parts], dtype=EVENT)
        np.savez(tmp_path / "a.npz", events=events[np.argsort(events["t"], kind="stable")], width=WIDTH, height=HEIGHT)
        result = CliRunner().invoke(main, ["info", str(tmp_path / "a.npz"), *options.split()], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in options else result.stdout

    return run


@pytest.mark.parametrize("hz", [0.02, 0.1, 1, 5, 20])
def test_noise_is_measured_among_objects_and_names_nothing(info, hz):
    found = info(at_random(hz))
    assert found["noise_hz"] == pytest.approx(hz, rel=0.1) and not named(found)


@pytest.mark.parametrize(
    ("hz", "share", "chance", "noise_hz"),
    [(100, 0.05, 1, 0.1), (120, 0.005, 1, 5), (100, 0.3, 0.3, 1), (50, 0.6, 0.5, 0.1), (700, 0.01, 1, 0.1)],
)
def test_flicker_has_its_frequency_and_share(info, hz, share, chance, noise_hz):
    found = info(at_random(noise_hz), lit(hz, some(share), chance))
    assert named(found) == {"flicker"} and found["noise_hz"] == pytest.approx(noise_hz, rel=0.15)
    assert found["flicker"] == flicker("light", hz, share)


@pytest.mark.parametrize(
    ("pixels", "chance"), [(some(0.1, region(0, 0, 240, 40)), 1), (region(0, 0, 240, 90), 0.2), (ALL, 0.02)]
)
def test_flicker_on_a_strip_a_wall_or_everywhere_is_no_lamp(info, pixels, chance):
    found = info(at_random(0.2), lit(100, pixels, chance))
    assert named(found) == {"flicker"} and found["flicker"]["frequency_hz"] == 100


@pytest.mark.parametrize(("hz", "share", "noise_hz"), [(25, 0.15, 0.1), (10, 0.02, 1), (40, 0.5, 5), (6, 0.1, 0.1)])
def test_a_shutter_is_named_and_is_no_noise(info, hz, share, noise_hz):
    found = info(at_random(noise_hz), shutter(hz, share))
    assert named(found) == {"flicker"} and found["noise_hz"] == pytest.approx(noise_hz, rel=0.25)
    assert found["flicker"] == flicker("shutter", hz, share)


@pytest.mark.parametrize("source", [at_random, lit])
@pytest.mark.parametrize(
    ("name", "place", "hz"),
    [
        ("lamps", (150, 100, 20, 20), 100),
        ("lamps", (0, 0, 3, 3), 25),
        ("lamps", (60, 20, 80, 60), 50),
        ("hot_rows", (0, 140, 240, 1), 90),
        ("hot_rows", (0, 0, 240, 2), 12),
        ("hot_rows", (30, 20, 50, 1), 60),
        ("hot_columns", (239, 0, 1, 180), 200),
        ("hot_pixels", (17, 100, 1, 1), 80),  # in a busy lane
        ("hot_pixels", (17, 10, 1, 1), 15),
    ],
)
def test_a_place_is_named_and_masking_it_clears_it(info, source, name, place, hz):
    parts = at_random(0.5), source(hz, region(*place))
    found = info(*parts)
    assert named(found) == {name} and regions(found[name]) == [place]
    masked = info(*parts, options="--json --mask {},{},{},{}".format(*place))
    assert not named(masked) and [found["noise_hz"], masked["noise_hz"]] == pytest.approx([0.5, 0.5], rel=0.1)


def test_all_at_once(info):
    lamp, row, column, pixel = (150, 130, 20, 20), (0, 140, 240, 1), (30, 0, 1, 180), (5, 6, 1, 1)
    parts = [lit(100, some(0.05)), lit(100, region(*lamp)), at_random(2), at_random(3000, region(*pixel))]
    parts += [at_random(100, region(*row)), at_random(100, region(*column))]
    found = info(*parts)
    assert [regions(found[name]) for name in ("hot_rows", "hot_columns", "hot_pixels")] == [[row], [column], [pixel]]
    assert regions(found["lamps"]) == [pytest.approx(lamp, abs=4)]
    assert found["flicker"]["frequency_hz"] == 100 and found["noise_hz"] == pytest.approx(2, rel=0.1)
    text = info(*parts, options="")
    for line in ("noise_hz      ", "flicker       100 Hz on 4.", "hot_rows      0,140,240,1 at ", "5,6,1,1 at 3,"):
        assert line in text


def test_many_hot_pixels_are_counted_and_are_no_flicker(info):
    found = info(at_random(0.1), at_random(80, some(0.01)))
    assert named(found) == {"hot_pixels"} and len(found["hot_pixels"]) == 20
    assert found["hot_pixel_count"] == pytest.approx(432, rel=0.02)
    assert f"and {found['hot_pixel_count'] - 20} more" in info(at_random(0.1), at_random(80, some(0.01)), options="")


def test_flickering_pixels_are_not_hot_beside_a_steady_crowd(info):
    found = info(at_random(0.1), at_random(8, region(0, 0, 240, 40)), lit(100, some(0.05)))
    assert named(found) == {"flicker"}


def test_places_are_in_the_pixels_that_mask_takes(info):
    parts, options = (at_random(0.1), lit(100, region(40, 60, 20, 10))), "--json --flip-x --roi 100,20,140,140 --bin 2"
    assert regions(info(*parts, options=options)["lamps"]) == [(180, 60, 20, 10)]
    assert not named(info(*parts, options=f"{options} --mask 180,60,20,10"))


@pytest.mark.parametrize("times", [[], [5], [5, 5], [0, 10], [0, 300], range(0, 10**10, 10**8)])
@pytest.mark.parametrize("options", ["", "--json", "--json --roi 0,0,1,1", "--json --mask 0,0,240,180"])
def test_next_to_no_events(info, times, options):
    found = info(options=options, scene=events_of(np.array(times), np.zeros(len(times), int), 1))
    assert not options or not named(found)


@pytest.mark.parametrize(
    "spec",
    [
        replace(TABLE_I["50m-night"], duration_s=8),
        SceneSpec(duration_s=5, objects_per_minute=600),
        SceneSpec(duration_s=1.5, objects_per_minute=300, car_px=(80, 40), night=True),
    ],
)
def test_generated_scenes_have_only_their_hot_pixels(info, spec):
    found = info(scene=generate(spec).events)
    assert named(found) == {"hot_pixels"} and found["hot_pixel_count"] == spec.hot_pixels


@pytest.mark.parametrize("name", ["crossroads", "foliage", "highway-a", "office", "plaza", "walkers-a"])
@pytest.mark.parametrize("options", [{}, {"binning": 2}, {"stop_s": 1}], ids=str)
def test_clean_clips_name_nothing(shared, name, options):
    recording = open_recording(shared / f"data/labelled/{name}.npz", **options)
    assert not named(summarise(recording, recording.chunks()))


def test_chunks_have_no_effect_and_memory_does_not_grow(tmp_path):
    second = np.concatenate([at_random(0.1), lit(100, region(9, 9, 5, 5))], dtype=EVENT)
    second = np.sort(second[second["t"] < 10**6], order="t")
    np.savez(tmp_path / "a.npz", events=second, width=WIDTH, height=HEIGHT)
    view = open_recording(tmp_path / "a.npz").view

    def survey(seconds, pieces):
        survey, counts, events = Survey(view), np.zeros((HEIGHT, WIDTH), int), second.copy()
        np.add.at(counts, (second["y"], second["x"]), seconds)
        tracemalloc.start()
        for _ in range(seconds):
            for chunk in np.array_split(events, pieces):
                survey.feed(chunk)
            events["t"] += 10**6
        kept_bytes = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return survey.finish(counts, seconds * 10**6), kept_bytes

    assert survey(40, 1)[0] == survey(40, 7)[0]
    found, kept_bytes = survey(600, 1)
    assert regions(found["lamps"]) == [(9, 9, 5, 5)] and kept_bytes < 100_000
