"""Each object's exact box at the middle of each frame."""

import math

import numpy as np

from snn_rpn_model.scene.settings import SceneSpec
from snn_rpn_model.scene.traffic import Mover
from snn_rpn_model.spec.formats import LABEL, Labels

LEAST_VISIBLE = 0.5


def label(spec: SceneSpec, movers: list[Mover]) -> Labels:
    """Boxes are cut by the border, but not by nearer objects.

    An object with under half of its box in view is a region to ignore, of its full size, moved onto the sensor.
    """
    frame_s = round(spec.frame_ms * 1000) / 1e6
    frames = np.arange(math.ceil(spec.duration_s / frame_s))
    sensor = np.array([spec.width, spec.height])
    paths = [np.stack(mover.corner((frames + 0.5) * frame_s), axis=1) for mover in movers]
    tracks = [np.empty(0, LABEL)]
    for index, (mover, path) in enumerate(zip(movers, paths, strict=True)):
        size = np.array([mover.w, mover.h])
        seen = np.flatnonzero(((path < sensor) & (path + size > 0)).all(axis=1))
        corner = path[seen]
        low, high = np.maximum(corner, 0), np.minimum(corner + size, sensor)
        visible = (high - low).prod(axis=1)
        for nearer, its_path in zip(movers[index + 1 :], paths[index + 1 :], strict=True):
            hidden = np.minimum(high, its_path[seen] + (nearer.w, nearer.h)) - np.maximum(low, its_path[seen])
            visible -= np.maximum(hidden, 0).prod(axis=1)
        ignore = visible < LEAST_VISIBLE * size.prod()
        low[ignore] = np.maximum(np.minimum(corner[ignore], sensor - size), 0)
        high[ignore] = np.minimum(low[ignore] + size, sensor)
        track = np.empty(len(seen), LABEL)
        track["frame"], track["track"], track["ignore"] = seen + 1, index + 1, ignore
        (track["x"], track["y"]), (track["w"], track["h"]) = low.T, (high - low).T
        tracks.append(track)
    labels = np.concatenate(tracks)
    return labels[np.argsort(labels["frame"], kind="stable")]
