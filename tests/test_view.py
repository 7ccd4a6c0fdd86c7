"""Flips, regions, masks and binning in the configuration, and one call on a recording."""

import multiprocessing
import pickle
import tomllib
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas
import pytest
from numpy.testing import assert_array_equal

from commands import run
from recordings import FRAME_MS, SIZE, make_events, moving_square, shifted, write
from snn_rpn import Config, Detector, UserError, box_events, detect, load_config, open_recording, preset
from snn_rpn.boxes_file import read_boxes
from snn_rpn_boards import catalogue
from snn_rpn_model.spec.config_file import read_parameters, to_toml
from snn_rpn_model.spec.registers import build_hash
from snn_rpn_model.spec.view_registers import has_view

CLEAN = moving_square()
WHOLE = preset(width=SIZE[0], height=SIZE[1], frame_ms=FRAME_MS)
VIEW = {"flip_x": True, "roi": (7, 101, 121, 79), "masks": [(0, 150, 45, 9)], "binning": 2}
TYPED = "--flip-x --roi 7,101,121,79 --mask 0,150,45,9 --bin 2"
VIEWED = replace(WHOLE, **VIEW)

pytestmark = pytest.mark.usefixtures("clip")


def command_boxes(options, name="clip.npz"):
    run(f"detect {name} -o boxes.csv --frame-ms {FRAME_MS} {options}")
    return read_boxes("boxes.csv")


def viewed_by_hand():
    x, y = 239 - CLEAN["x"].astype(int), CLEAN["y"].astype(int)
    kept = (x >= 7) & (x < 128) & ~((x < 45) & (y >= 150) & (y < 159))
    seen = make_events(CLEAN["t"], (x - 7) // 2, (y - 101) // 2)[kept]
    small = detect(seen, preset(width=61, height=40, frame_ms=FRAME_MS))[list("xywh")].tolist()
    assert len(small) >= 8
    return [(7 + 2 * x, 101 + 2 * y, 2 * w, 2 * h) for x, y, w, h in small], int((~kept).sum())


def test_a_view_sizes_the_network_and_keeps_the_sensors_size():
    config = preset(width=1280, height=720, binning=4)
    assert (config.width, config.height, config.sensor_size) == (320, 180, (1280, 720))
    assert config.network == preset(width=320, height=180)
    assert Config(**asdict(config)) == replace(config) == config
    assert replace(config, binning=1) == preset(width=1280, height=720)
    assert preset(roi=(0, 0, 20, 100)).width == 32


def test_the_build_hash_covers_all_of_a_view_but_its_masks():
    changes = [{}, {"flip_x": False}, {"flip_y": True}, {"roi": (8, 101, 121, 79)}, {"sensor": (242, 180)}]
    assert len({build_hash(replace(VIEWED, **change)) for change in [*changes, {"dead_time_ms": 0}]}) == 6
    assert build_hash(replace(VIEWED, masks=())) == build_hash(VIEWED) != build_hash(VIEWED.network)
    assert build_hash(replace(WHOLE, masks=VIEW["masks"])) == build_hash(WHOLE)


@pytest.mark.parametrize("config", [VIEWED, replace(WHOLE, flip_y=True), preset(width=20, height=20, flip_x=True)])
def test_a_saved_view_reads_back_and_states_the_sensors_size(config):
    Path("a.toml").write_text(to_toml(config))
    assert load_config("a.toml") == config
    assert tomllib.loads(to_toml(config))["width"] == config.view.sensor[0]


def test_a_saved_file_leaves_the_icebreaker_without_the_views_logic():
    Path("a.toml").write_text(to_toml(WHOLE))
    assert not has_view(preset(**catalogue.load("icebreaker").parameters | read_parameters(Path("a.toml"))))
    assert has_view(load_config("a.toml"))


def test_a_detector_takes_the_sensors_events_and_counts_those_left_out():
    expected, excluded = viewed_by_hand()
    with Detector(VIEWED) as detector:
        boxes = np.concatenate([*map(detector.feed, np.array_split(CLEAN, 50)), detector.flush()])
    assert boxes[list("xywh")].tolist() == expected
    assert (detector.stats["excluded"], detector.stats["dropped"]) == (excluded, 0)


def test_a_view_applies_once_wherever_it_is_given():
    Path("a.toml").write_text(to_toml(VIEWED))
    expected = detect(CLEAN, VIEWED)
    for options in (TYPED, "--config a.toml", f"--config a.toml {TYPED}"):
        assert_array_equal(command_boxes(options), expected)
    for options, config in ((VIEW, WHOLE), ({}, VIEWED), (VIEW, VIEWED), (VIEW, VIEWED.network)):
        assert_array_equal(detect(open_recording("clip.npz", **options), config), expected)
    for source in (CLEAN, open_recording("clip.npz"), open_recording("clip.npz", **VIEW)):
        assert [crop.box for crop in box_events(source, VIEWED)] == list(expected)
    assert_array_equal(command_boxes("--config a.toml", write(Path(), "table.csv", CLEAN)), expected)


def test_options_override_a_stored_view_and_add_to_its_masks():
    Path("a.toml").write_text(to_toml(VIEWED))
    config = replace(VIEWED, binning=1, masks=[*VIEW["masks"], (50, 165, 9, 9)])
    assert_array_equal(command_boxes("--config a.toml --bin 1 --mask 50,165,9,9"), detect(CLEAN, config))
    assert not len(command_boxes("--config a.toml --set flip_x=false"))


def test_a_released_file_that_was_tuned_through_a_view_has_the_networks_size():
    Path("a.toml").write_text("format_version = 1\nwidth = 61\nheight = 40\n")
    assert_array_equal(command_boxes(f"--config a.toml {TYPED}"), detect(CLEAN, VIEWED))


def test_a_view_of_another_sensor_is_refused():
    config = preset(width=480, height=360, binning=2)
    Path("a.toml").write_text(to_toml(config))
    assert "width = 480, but clip.npz gives 240x180" in run("detect clip.npz --config a.toml", 1).stderr
    with pytest.raises(UserError, match=r"of a 480x360 sensor, but clip.npz has 240x180"):
        detect(open_recording("clip.npz"), config)


@pytest.mark.parametrize("name", ["clip.npz", "davis.aedat"])
def test_one_call_on_a_recording_gives_the_commands_boxes_and_frame_numbers(name):
    write(Path(), name, shifted(CLEAN, 1_234_567))
    boxes = detect(open_recording(name, start_s=0.09, **VIEW), preset(frame_ms=FRAME_MS))
    assert_array_equal(boxes, command_boxes(f"{TYPED} --start 0.09", name))
    assert boxes["frame"][0] in (6, 7)


def test_a_masked_event_starts_the_clock_and_closes_a_frame():
    detector = Detector(replace(WHOLE, masks=[(0, 0, 9, 9)]))
    first_frame = shifted(CLEAN[CLEAN["t"] < WHOLE.frame_us], 2 * WHOLE.frame_us)
    assert not len(detector.feed(np.concatenate([make_events([5], 1, 1), first_frame])))
    assert detector.feed(make_events([3 * WHOLE.frame_us], 1, 1))["frame"].tolist() == [3]


@pytest.mark.parametrize("chunks", [10, 37])
def test_a_flush_in_mid_stream_keeps_the_clock(chunks):
    found = []
    with Detector(WHOLE) as detector:
        for chunk in np.split(CLEAN, np.searchsorted(CLEAN["t"], np.linspace(0, 200_000, chunks + 1)[1:-1])):
            boxes = np.concatenate([detector.feed(chunk), detector.flush(), detector.flush()])
            assert (boxes["t_us"] <= chunk["t"][-1]).all()
            found += boxes[["frame", "t_us"]].tolist()
    assert found[-8:] == [(frame, (frame - 1) * WHOLE.frame_us) for frame in range(3, 11)]


@pytest.mark.parametrize("silence_s", [11, 600])
def test_frames_count_from_the_first_event_across_a_quiet_start(silence_s):
    write(Path(), "clip.npz", np.concatenate([make_events([0], 5, 5), shifted(CLEAN, silence_s * 10**6)]))
    assert command_boxes("")["frame"][0] == silence_s * 1000 // FRAME_MS + 1


def _count_events(recording, counts):
    counts.put([len(recording.read()) for _ in range(2)])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", ["evt2.raw", "clip.npz", "table.csv", "etram.h5", "dv.aedat4"])
@pytest.mark.parametrize("has_begun", [False, True])
def test_a_recording_is_read_whole_in_each_forked_worker(name, has_begun):
    events = moving_square(count=30_000)
    path = write(Path(), name, events)
    open_recording(path).read()  # the workers inherit the compiled decoders
    recording, fork = open_recording(path), multiprocessing.get_context("fork")
    if has_begun:
        recording.origin_us(1000)
    counts = fork.Queue()
    for _ in range(2):
        worker = fork.Process(target=_count_events, args=(recording, counts))
        worker.start()
        assert counts.get(timeout=100) == [len(events)] * 2
        worker.join()
    assert_array_equal(pickle.loads(pickle.dumps(recording)).read(), recording.read())
    assert len(recording.read()) == len(events)


def test_a_dataframe_or_a_dictionary_of_columns_is_events():
    columns = {"note": ["a"] * len(CLEAN), "y": CLEAN["y"], "x": CLEAN["x"], "timestamp_ns": CLEAN["t"] * 1000}
    for table in (columns, pandas.DataFrame(columns)):
        assert_array_equal(detect(table, WHOLE), detect(CLEAN, WHOLE))
        assert len(list(box_events(table, WHOLE))) == len(detect(CLEAN, WHOLE))
    with pytest.raises(UserError, match="no column for t"):
        detect(pandas.DataFrame(columns)[["x", "y"]], WHOLE)
