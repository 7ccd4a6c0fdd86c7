"""Generated streams: sources that are not objects, and objects with their labels."""

import numpy as np

from snn_rpn_model.spec.formats import EVENT, LABEL

WIDTH, HEIGHT = 160, 120
FRAME_MS = 40


def stream(t_s, x, y):
    events = np.zeros(np.size(t_s), EVENT)
    events["t"], events["x"], events["y"] = np.ravel(t_s) * 1e6, np.ravel(x), np.ravel(y)
    return events


def mixed(*streams):
    events = np.concatenate(streams)
    return events[np.argsort(events["t"], kind="stable")]


def noise(hz, stop_s, start_s=0, size=(WIDTH, HEIGHT), seed=0):
    """On the region of this size at the origin."""
    rng, count = np.random.default_rng(seed), round(hz * size[0] * size[1] * (stop_s - start_s))
    return stream(np.sort(rng.uniform(start_s, stop_s, count)), *(rng.integers(side, size=count) for side in size))


def pulses(x, y, hz, stop_s):
    """Each of these pixels fires within 1.5 ms of each pulse."""
    starts = np.arange(0, stop_s, 1 / hz)[:, None]
    t_s = starts + np.random.default_rng(0).uniform(0, 0.0015, (len(starts), np.size(x)))
    return stream(t_s, np.tile(np.ravel(x), len(starts)), np.tile(np.ravel(y), len(starts)))


def lamp(left, top, width, height, hz, stop_s):
    return pulses(*np.mgrid[left : left + width, top : top + height], hz, stop_s)


def slide(texture, left, top, speed, start_s, stop_s):
    """Each marked pixel of the texture gives an event for each pixel that it moves to the right."""
    y, x = np.nonzero(texture)
    steps = np.arange(round((stop_s - start_s) * speed))[:, None]
    t_s = start_s + (steps + np.random.default_rng(0).random((len(steps), len(x)))) / speed
    x, y = np.broadcast_arrays(left + x + steps, top + y)
    inside = (x >= 0) & (x < WIDTH)
    return stream(t_s[inside], x[inside], y[inside])


def mover(width, height, speed, stop_s, start_s=0, left=4, top=30):
    """A textured object, and its labels for the frames in which all of it is in view."""
    texture = np.random.default_rng(1).random((height, width)) < 0.5
    texture[:, [0, -1]] = True
    frames = np.arange(np.ceil(start_s * 1000 / FRAME_MS), stop_s * 1000 // FRAME_MS) + 1
    labels = np.zeros(len(frames), LABEL)
    labels["frame"], labels["x"] = frames, left + speed * ((frames - 0.5) * FRAME_MS / 1000 - start_s)
    labels["y"], labels["w"], labels["h"] = top, width, height
    in_view = (labels["x"] >= 0) & (labels["x"] + width <= WIDTH)
    return slide(texture, left, top, speed, start_s, stop_s), labels[in_view]
