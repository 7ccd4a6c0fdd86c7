"""Files, pipes and arrays in memory get the same verdict on their unit of time."""

import io
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from recordings import FRAME_MS, SIZE, make_events, moving_square
from snn_rpn import Detector, UserError, box_events, detect, open_recording, preset
from snn_rpn.events.time_unit import TimeUnit

CONFIG = preset(width=SIZE[0], height=SIZE[1], frame_ms=FRAME_MS)
CLEAN = moving_square()
EPOCH_US = 1_700_000_000 * 10**6


class Trickle(io.RawIOBase):
    """A pipe that gives a few rows at a time."""

    def __init__(self, data):
        self._data = io.BytesIO(data)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self._data.readinto(memoryview(buffer)[:400])


@pytest.fixture(params=["file", "pipe", "array", "chunks"])
def boxes_of(request, tmp_path, monkeypatch):
    def boxes_of(t, events=CLEAN, time_unit=None):
        array = np.rec.fromarrays([t, events["x"], events["y"]], names="t,x,y")
        if request.param == "array":
            return detect(array, CONFIG, time_unit=time_unit)
        if request.param == "chunks":
            with Detector(CONFIG, time_unit=time_unit) as detector:
                return np.concatenate([*map(detector.feed, np.array_split(array, 200)), detector.flush()])
        np.save(path := tmp_path / "a.npy", array)
        if request.param == "pipe":
            text = "t,x,y\n" + "".join("{},{},{}\n".format(*row) for row in array.tolist())
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Trickle(text.encode()))))
            path = "-"
        return detect(open_recording(path, sensor=SIZE, time_unit=time_unit), CONFIG)

    return boxes_of


@pytest.mark.parametrize(
    "t",
    [CLEAN["t"] / 1e6, (CLEAN["t"] + EPOCH_US) * 1000, (CLEAN["t"] + EPOCH_US) / 1000],
    ids=["s", "epoch ns", "epoch ms"],
)
def test_a_safe_guess_gives_the_boxes_of_microseconds(boxes_of, t):
    assert_array_equal(boxes_of(t)[["frame", *"xywh"]], detect(CLEAN, CONFIG)[["frame", *"xywh"]])


@pytest.mark.parametrize(("unit", "t"), [("ns", CLEAN["t"] * 1000), ("ms", CLEAN["t"] // 1000)])
def test_another_unit_is_asked_for_and_then_believed(boxes_of, unit, t):
    with pytest.raises(UserError, match=r"unit of time is unclear.*--time-unit.*time_unit"):
        boxes_of(t)
    assert len(boxes_of(t, time_unit=unit)) == len(detect(CLEAN, CONFIG))


def test_a_hundred_events_are_enough_to_judge(boxes_of):
    with pytest.raises(UserError, match="slow motion"):
        boxes_of(CLEAN["t"][:100] * 1000, CLEAN[:100])


def test_an_object_after_a_quiet_start_is_judged_too(boxes_of):
    rng = np.random.default_rng(0)
    noise = make_events(np.arange(-300, 0) * 100, rng.integers(0, SIZE[0], 300), rng.integers(0, SIZE[1], 300))
    events = np.concatenate([noise, CLEAN])
    with pytest.raises(UserError, match="slow motion"):
        boxes_of((events["t"] + 30_000) * 1000, events)


def test_our_own_type_of_array_is_judged_wherever_it_is_taken():
    events = make_events(CLEAN["t"] * 1000, CLEAN["x"], CLEAN["y"])
    for use in (detect, lambda *arguments: list(box_events(*arguments))):
        with pytest.raises(UserError, match="unit of time is unclear"):
            use(events, CONFIG)
    assert len(detect({"t_ns": events["t"], "x": events["x"], "y": events["y"]}, CONFIG)) > 5


def test_the_events_of_a_recording_are_not_judged_again_unless_they_are_rescaled(tmp_path):
    sparks = make_events(CLEAN["t"] // 1000, CLEAN["x"], CLEAN["y"])
    np.save(path := tmp_path / "sparks.npy", sparks)
    recording = open_recording(path, sensor=SIZE, time_unit="us", binning=2)
    config, events = preset(width=recording.width, height=recording.height), recording.read()
    with pytest.raises(UserError, match="faster than real ones"):
        detect(events.copy(), config)
    for chunks in ([events], np.array_split(events, 5), recording.chunks()):
        with Detector(config) as detector:
            boxes = np.concatenate([*map(detector.feed, chunks), detector.flush()])
        assert detector.stats["events"] == len(sparks)
        assert_array_equal(boxes, detect(events, config, time_unit="us"))
    events["t"] *= 10**6
    with pytest.raises(UserError, match="slow motion"):
        detect(events, config)


@pytest.mark.parametrize("unit", [None, "s"])
def test_float32_is_refused_once_its_steps_are_too_coarse(tmp_path, unit):
    for start_s, name in ((100, "early.npy"), (1_500_000, "late.npy")):
        np.save(tmp_path / name, np.array([CLEAN["t"] / 1e6 + start_s, CLEAN["x"], CLEAN["y"]], "f4").T)
    assert len(open_recording(tmp_path / "early.npy", time_unit=unit).read()) == len(CLEAN)
    with pytest.raises(UserError, match="step by 125 ms"):
        open_recording(tmp_path / "late.npy", time_unit=unit).read()


def test_a_unit_that_we_do_not_have_is_not_passed_over():
    with pytest.raises(UserError, match=r"the unit in 'Time \(min\)'"):
        detect({"Time (min)": CLEAN["t"] / 6e7, "x": CLEAN["x"], "y": CLEAN["y"]}, CONFIG)


def test_real_recordings_pass_in_microseconds_and_not_in_nanoseconds(shared):
    for path in sorted([*shared.glob("data/formats/*"), *shared.glob("data/labelled/*.npz")]):
        events = open_recording(path, stop_s=2).read().copy()
        assert_array_equal(*TimeUnit().convert_all([events]), events)
        events["t"] = (events["t"] - events["t"][0]) * 1000
        with pytest.raises(UserError, match="unit of time is unclear"):
            list(TimeUnit().convert_all([events]))
