"""Many objects at once, and what is said of those that give no box."""

import numpy as np
import pytest

from snn_rpn import detect, preset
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
    return preset(width=640, height=480, frame_ms=FRAME_US / 1000, **SMALL | parameters)


@pytest.mark.parametrize("count", [70, 500])
def test_each_of_a_crowd_has_a_box(count, caplog):
    boxes = detect(crowd(count), vga())
    assert np.bincount(boxes["frame"]).tolist() == [0] + [count] * FRAMES
    assert max(boxes["w"].max(), boxes["h"].max()) <= 14
    assert not caplog.records
