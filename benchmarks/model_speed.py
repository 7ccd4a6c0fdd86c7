"""Events per second of the golden model, clustering included, beside its peers: in memory.

    python benchmarks/model_speed.py [RECORDING:FRAME_MS ...]

The peers use one core, and the model two on a long recording: run it under `taskset -c 0` for one.
Generated scenes, small and large, are always run. Each figure is the best of several turns, taken in rotation.
"""

import sys
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import cv2
import dv_processing as dv
import numpy as np

import snn_rpn
from snn_rpn.support.text_table import text_table
from snn_rpn_model.scene import SceneSpec, generate

TURNS = 5
SCENES = {
    "generated, 1 s": SceneSpec(duration_s=1, seed=11, objects_per_minute=240),
    "generated, 30 s": SceneSpec(duration_s=30, seed=12),
    "generated, 1280x720": SceneSpec(width=1280, height=720, duration_s=2, seed=13),
}


def median_and_components(events: np.ndarray, config: snn_rpn.Config) -> list[np.ndarray]:
    """Mark pixels, 3×3 median, shrink by OR over 3×3 blocks, connected components."""
    edges = np.arange(events["t"][0] // config.frame_us, events["t"][-1] // config.frame_us + 2) * config.frame_us
    starts = np.searchsorted(events["t"], edges)
    pixels = events["y"].astype(np.intp) * config.width + events["x"]
    image, block, boxes = np.empty((config.height, config.width), np.uint8), np.ones((3, 3), np.uint8), []
    for start, stop in pairwise(starts):
        image.fill(0)
        image.ravel()[pixels[start:stop]] = 255
        shrunk = np.ascontiguousarray(cv2.dilate(cv2.medianBlur(image, 3), block)[1::3, 1::3])
        stats = cv2.connectedComponentsWithStats(shrunk, connectivity=8)[2][1:]
        boxes.append(stats[stats[:, 2] * stats[:, 3] > 12, :4] * 3)
    return boxes


def mean_shift_tracker(events: np.ndarray, config: snn_rpn.Config) -> Callable[[], object]:
    """Fed a frame at a time, from stores that are filled beforehand."""
    stores: dict[int, dv.EventStore] = {}
    for t, x, y, p in events.tolist():
        if t // config.frame_us not in stores:
            stores[t // config.frame_us] = dv.EventStore()
        stores[t // config.frame_us].push_back(t, x, y, bool(p))

    def track() -> None:
        tracker = dv.features.MeanShiftTracker(
            (config.width, config.height), 10, timedelta(microseconds=config.frame_us)
        )
        for store in stores.values():
            tracker.accept(store)
            tracker.runTracking()

    return track


def inputs() -> Iterator[tuple[str, np.ndarray, snn_rpn.Config]]:
    for argument in sys.argv[1:]:
        path, _, frame_ms = argument.rpartition(":")
        recording = snn_rpn.open_recording(path)
        config = snn_rpn.preset(width=recording.width, height=recording.height, frame_ms=float(frame_ms))
        yield Path(path).stem, recording.read(), config
    for name, spec in SCENES.items():
        yield name, generate(spec).events, snn_rpn.preset(width=spec.width, height=spec.height)


def rates(events: np.ndarray, config: snn_rpn.Config) -> list[float]:
    contenders = [
        lambda: snn_rpn.detect(events, config),
        lambda: median_and_components(events, config),
        mean_shift_tracker(events, config),
    ]
    best = [float("inf")] * len(contenders)
    for _ in range(TURNS):
        for which, contender in enumerate(contenders):
            start = time.perf_counter()
            contender()
            best[which] = min(best[which], time.perf_counter() - start)
    return [len(events) / seconds / 1e6 for seconds in best]


def main() -> None:
    cv2.setNumThreads(1)
    rows = [["M events/s", "events", "model", "OpenCV", "MeanShiftTracker", "x OpenCV", "x MeanShiftTracker"]]
    for name, events, config in inputs():
        model, *peers = rates(events, config)
        rows.append(
            [name, f"{len(events):,}", *(f"{r:.1f}" for r in (model, *peers)), *(f"{model / p:.2f}" for p in peers)]
        )
    print(text_table(rows))


if __name__ == "__main__":
    main()
