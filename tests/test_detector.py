"""The Python API."""

import subprocess
import sys
from pathlib import Path

import dv_processing as dv
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from recordings import FRAME_MS, SIZE, moving_square, shifted, write
from snn_rpn import Detector, UserError, detect, preset

CONFIG = preset(width=SIZE[0], height=SIZE[1], frame_ms=FRAME_MS)
CLEAN = moving_square()


@pytest.mark.parametrize("chunk", [1, 7, 1000])
def test_chunks_make_no_difference_to_a_dirty_stream(chunk):
    events = np.concatenate([CLEAN, shifted(CLEAN, 10**9), CLEAN])[::2].copy()
    events["t"][[0, 999, 2000]] += (10**10, -(10**8), -5000)
    events["x"][50] = 999
    with Detector(CONFIG) as detector:
        boxes = [detector.feed(events[start : start + chunk]) for start in range(0, len(events), chunk)]
        assert_array_equal(np.concatenate([*boxes, detector.flush()]), detect(events, CONFIG))
    assert detector.stats.items() >= {"events": 9000, "dropped": 3, "stray": 2, "late": 1, "restarts": 1}.items()


@pytest.mark.parametrize("chunk", [50, 3000, 300_000])
def test_feed_all_gives_what_feed_does_even_from_one_reused_array(chunk):
    events = moving_square(count=4 * max(chunk, 3000))
    events["t"][[0, 999]] += (10**10, -(10**8))

    def refilled(buffer):
        for part in events.reshape(-1, chunk):
            buffer[:] = part
            yield buffer

    with Detector(CONFIG) as together, Detector(CONFIG) as apart:
        expected = np.concatenate([*map(apart.feed, events.reshape(-1, 1000)), apart.flush()])
        boxes = np.concatenate([together.feed_all(refilled(events[:chunk].copy())), together.flush()])
    assert len(expected)
    assert_array_equal(boxes, expected)
    assert together.stats == apart.stats


def test_a_frame_closes_with_the_first_event_of_the_next():
    detector, split = Detector(CONFIG), np.searchsorted(CLEAN["t"], CONFIG.frame_us)
    assert not len(detector.feed(CLEAN[:split]))
    assert detector.feed(CLEAN[split : split + 1])["frame"].tolist() == [1]


def test_advance_closes_a_quiet_frame_and_settles_what_is_held():
    detector = Detector(CONFIG)
    detector.feed(CLEAN[:550])
    detector.feed(shifted(CLEAN[550:551], 10**9))
    assert detector.advance(CONFIG.frame_us)["frame"].tolist() == [1]
    assert detector.stats["stray"] == 1
    detector.feed(shifted(CLEAN[:1], 60 * 10**6))
    detector.advance(61 * 10**6)
    assert detector.stats["stray"] == 1


def test_events_before_the_origin_are_dropped_and_counted(caplog):
    boxes = detect(CLEAN, CONFIG, origin_us=50_000)
    assert_array_equal(boxes, detect(CLEAN[CLEAN["t"] >= 50_000], CONFIG, origin_us=50_000))
    assert (boxes["frame"][0], boxes["t_us"][0]) == (1, 50_000)
    assert f"before frame 1: {(CLEAN['t'] < 50_000).sum():,}" in caplog.text


def test_the_callers_array_is_left_alone():
    events = np.concatenate([CLEAN, CLEAN])
    events.flags.writeable = False
    detect(events, CONFIG)
    assert_array_equal(events[len(CLEAN) :], CLEAN)


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (np.zeros((5, 4)), "structured array"),
        ([(0, 1, 2, 1)], "structured array"),
        (np.zeros(5, [("x", int), ("y", int)]), "no column for t"),
        (np.zeros(5, [("t", "U3"), ("x", int), ("y", int)]), "t must hold numbers"),
        (np.array([(1.5, 1, 1)], [("t", float), ("x", int), ("y", int)]), "may be in s or ms"),
    ],
)
def test_wrong_arrays_are_refused(events, message):
    with pytest.raises(UserError, match=message):
        detect(events, CONFIG)


INTERRUPTED = """
import os, signal, threading
from test_detector import *
events = moving_square(count=400_000)
detect(events, CONFIG)
for attempt in range(20):
    try:
        threading.Timer(0.002 + attempt / 1500, os.kill, [os.getpid(), signal.SIGINT]).start()
        while True:
            detect(events, CONFIG)
    except KeyboardInterrupt:
        print(end=".")
"""


def test_ctrl_c_within_a_kernel_is_a_keyboard_interrupt():
    result = subprocess.run(
        [sys.executable, "-c", INTERRUPTED], cwd=Path(__file__).parent, capture_output=True, timeout=200
    )
    assert (result.returncode, result.stdout) == (0, b"." * 20), result.stderr


def test_batches_from_dv_processing(tmp_path):
    """The loop of docs/usage.md, with a file for the camera."""
    camera = dv.io.MonoCameraRecording(str(write(tmp_path, "dv.aedat4", CLEAN)))
    width, height = camera.getEventResolution()
    found = []
    with Detector(preset(width=width, height=height, frame_ms=FRAME_MS)) as detector:
        while camera.isRunning():
            if (batch := camera.getNextEventBatch()) is not None:
                found.append(detector.feed(batch.numpy()))
        found.append(detector.flush())
    assert_array_equal(np.concatenate(found), detect(CLEAN, CONFIG))
