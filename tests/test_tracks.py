"""From events to objects: ids that last, true velocities, tiny objects, and clutter that gives no box."""

import numpy as np
import pytest

from disturbances import FRAME_MS, HEIGHT, WIDTH, mixed, noise, slide, stream
from snn_rpn import Detector, detect, preset

CONFIG = preset(width=WIDTH, height=HEIGHT, frame_ms=FRAME_MS)
WALKER, CAR = (12, 30), (36, 18)


def thing(size, left, speed, start_s, stop_s, top=40):
    """A textured object. At a negative speed it is the mirror image, which starts `left` from the right border."""
    texture = np.random.default_rng(1).random(size[::-1]) < 0.6
    events = slide(texture, left, top, abs(speed), start_s, stop_s)
    if speed < 0:
        events["x"] = WIDTH - 1 - events["x"]
    return events


def boxes_of(*streams, config=CONFIG):
    events = mixed(*streams)
    return detect(mixed(events, noise(0.3, events["t"][-1] / 1e6)), config, origin_us=0)


def at(boxes, t_s):
    """From left to right."""
    return np.sort(boxes[boxes["frame"] == round(t_s * 1000 / FRAME_MS)], order="x")


@pytest.mark.parametrize("size", [WALKER, CAR])
@pytest.mark.parametrize(("speed", "pause_s"), [(30, 0.5), (30, 4), (60, 2)])
def test_an_object_keeps_its_id_while_it_stops(size, speed, pause_s):
    halt_s = 48 / speed
    boxes = boxes_of(thing(size, 6, speed, 0, halt_s), thing(size, 54, speed, halt_s + pause_s, 2 * halt_s + pause_s))
    assert set(boxes["id"]) == {1}
    assert len(at(boxes, 2 * halt_s + pause_s - 0.1)) == 1


@pytest.mark.parametrize(("one", "other"), [(WALKER, WALKER), (CAR, CAR), (CAR, WALKER)])
@pytest.mark.parametrize("speed", [30, 60])
def test_objects_keep_their_ids_and_their_boxes_while_they_cross(one, other, speed):
    seconds = 114 / speed
    boxes = boxes_of(thing(one, 4, speed, 0, seconds), thing(other, 4, -speed, 0, seconds, top=44))
    before, after = at(boxes, 0.4), at(boxes, seconds - 0.1)
    assert set(boxes["id"]) == {1, 2} and after["id"].tolist() == before["id"].tolist()[::-1]
    assert (np.bincount(boxes["frame"])[10:-1] == 2).all()


@pytest.mark.parametrize("size", [WALKER, CAR])
@pytest.mark.parametrize("pole_px", [4, 10, 20])
@pytest.mark.parametrize("speed", [30, 60])
def test_an_object_keeps_its_id_behind_a_pole(size, pole_px, speed):
    events = thing(size, 4, speed, 0, 114 / speed)
    boxes = boxes_of(events[(events["x"] < 84) | (events["x"] >= 84 + pole_px)])
    assert set(boxes["id"]) == {1} and boxes["x"].max() > 110
    assert np.bincount(boxes["frame"]).max() == 1


def test_an_object_that_has_left_gives_its_id_to_none_that_comes():
    boxes = boxes_of(thing(CAR, 60, 60, 0, 1.8), thing(CAR, -36, -60, 2.2, 4))
    assert (at(boxes, 1)["id"].tolist(), at(boxes, 3.8)["id"].tolist()) == ([1], [2])
    assert not len(at(boxes, 2))


def test_an_object_that_has_vanished_is_not_shown_on_one_that_passes():
    boxes = boxes_of(thing(WALKER, 30, 30, 0, 1.5), thing(CAR, -36, 60, 2, 4.5))
    assert set(boxes["id"][boxes["frame"] > 45]) == {2}


@pytest.mark.parametrize("speed", [25, -50, 100])
def test_the_velocity_is_the_objects(speed):
    boxes = boxes_of(thing(CAR, 4, speed, 0, 110 / abs(speed)))[15:-1]
    assert np.allclose(boxes["vx"], speed, rtol=0.15) and np.allclose(boxes["vy"], 0, atol=5)


def speck(side, speed, stop_s):
    return slide(np.ones((side, side)), 4, 40, speed, 0, stop_s)


@pytest.mark.parametrize("side", [2, 3, 5])
def test_a_tiny_object_is_followed_with_object_px(side):
    config = preset(width=WIDTH, height=HEIGHT, frame_ms=FRAME_MS, object_px=side)
    boxes = boxes_of(speck(side, 40, 3), config=config)
    assert set(boxes["id"]) == {1} and len(boxes) >= 65
    assert side <= np.median(boxes["h"]) <= side + 1 and np.median(boxes["w"]) <= side + 2


def test_small_things_that_travel_are_not_passed_over_in_silence(caplog):
    assert not len(detect(mixed(speck(3, 40, 3)), CONFIG))
    [message] = caplog.messages
    assert "small things that travel" in message and "--object-px 5" in message


@pytest.mark.parametrize("object_px", [2, 5, 10])
@pytest.mark.parametrize("hz", [0.1, 0.5, 2, 8, 20])
def test_noise_is_no_tiny_object(object_px, hz):
    assert not len(detect(noise(hz, 3), preset(width=WIDTH, height=HEIGHT, frame_ms=FRAME_MS, object_px=object_px)))


def rain(streaks_per_s, stop_s):
    drops = noise(streaks_per_s / WIDTH / HEIGHT, stop_s, seed=3)
    along = np.arange(40)[:, None]
    t_s, x, y = np.broadcast_arrays(drops["t"] / 1e6 + along / 4000, drops["x"] + along // 8, drops["y"] + along)
    inside = (x < WIDTH) & (y < HEIGHT)
    return stream(t_s[inside], x[inside], y[inside])


def test_rain_is_learnt_as_clutter():
    events = mixed(rain(900, 5), thing(CAR, 4, 40, 2, 5))
    with Detector(CONFIG, origin_us=0) as detector:
        boxes = detector.feed(events)
    late = boxes[boxes["frame"] > 60]
    assert len(set(late["id"])) == 1 and len(late) >= 60 and np.median(late["h"]) <= 22
    assert detector.stats["rejected_clutter"]
    unlearnt = detect(events, preset(width=WIDTH, height=HEIGHT, frame_ms=FRAME_MS, clutter_rate=0), origin_us=0)
    assert np.median(unlearnt["h"][unlearnt["frame"] > 60]) > 22
