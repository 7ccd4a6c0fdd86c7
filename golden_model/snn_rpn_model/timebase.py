"""Timestamps become ticks and frames, and events outside the sensor are dropped."""

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import EVENT, Events
from snn_rpn_model.spikes import RUN, Spikes, pixel_x_bits

_TIME_AND_XY = np.dtype({"names": ["t", "xy"], "formats": ["<i8", "<u4"], "itemsize": EVENT.itemsize})
_LAYER_TIME = np.dtype([(name, np.int64) for name in ("tick", "layer_tick", "rests_at")])
_NO_PLACE = np.uint32(2**32 - 1)


class Timebase:
    """Time never runs backwards: an event stamped in the past arrives now."""

    def __init__(self, config: Config, origin_us: int) -> None:
        self._periods = (origin_us, config.tick_us, config.frame_us)
        self._size = (np.uint32(config.width), np.uint32(config.height))
        self._pitch = 1 << pixel_x_bits(config)
        self.tick = 0
        self.frame = 1
        self._ticks_to_rest = config.ticks_to_rest
        self._layer_time = np.zeros(1, _LAYER_TIME)

    def feed(self, events: Events) -> Spikes:
        places, runs = _split_into_runs(events.view(_TIME_AND_XY), self.tick, self.frame, *self._periods)
        _, _, self.tick, self.frame, _ = runs[-1].item()
        if not _locate(places, *self._size, self._pitch):
            inside = np.flatnonzero(places != _NO_PLACE).astype(np.uint64)
            runs["start"], runs["stop"] = np.searchsorted(inside, [runs["start"], runs["stop"]])
            places = places[inside]
        return self._timed(places, runs)

    def flush(self) -> Spikes:
        """Closes the open frame. No time passes for the neurons."""
        self.frame += 1
        return self._timed(np.empty(0, np.uint32), np.array([(0, 0, self.tick, self.frame, 0)], RUN))

    def _timed(self, places: NDArray[np.uint32], runs: NDArray[np.void]) -> Spikes:
        _count_layer_ticks(runs, self._layer_time, self._ticks_to_rest)
        return Spikes(places, runs, self._pitch)


@njit(cache=True, nogil=True)
def _count_layer_ticks(runs: NDArray, layer_time: NDArray, ticks_to_rest: int) -> None:
    time = layer_time[0]
    for run in runs:
        run["layer_tick"] = min(time["layer_tick"] + run["tick"] - time["tick"], time["rests_at"])
        time["tick"], time["layer_tick"] = run["tick"], run["layer_tick"]
        if run["stop"] > run["start"]:
            time["rests_at"] = run["layer_tick"] + ticks_to_rest


@njit(cache=True, nogil=True)
def _split_into_runs(
    events: NDArray, tick: int, frame: int, origin_us: int, tick_us: int, frame_us: int
) -> tuple[NDArray, NDArray]:
    xy, runs = np.empty(len(events), np.uint32), np.empty(len(events) + 1, RUN)
    taken, total = np.uint64(0), np.uint64(len(events))
    for count in range(1, len(runs) + 1):
        run = runs[count - 1]
        run["start"], run["tick"], run["frame"] = taken, tick, frame
        run_end_us = origin_us + min((tick + 1) * tick_us, frame * frame_us)
        while taken < total and events[taken]["t"] < run_end_us:
            xy[taken] = events[taken]["xy"]
            taken += np.uint64(1)
        run["stop"] = taken
        if taken == total:
            break
        elapsed_us = events[taken]["t"] - origin_us
        tick, frame = max(tick, elapsed_us // tick_us), max(frame, elapsed_us // frame_us + 1)
    return xy, runs[:count]


@njit(cache=True, nogil=True)
def _locate(xy: NDArray, width: np.uint32, height: np.uint32, pitch: int) -> bool:
    """Turns each pair into its place, and tells whether all have one. A loop of its own takes many at a time."""
    furthest = np.uint32(0)
    for index in range(len(xy)):
        x, y = np.uint32(xy[index] & 0xFFFF), np.uint32(xy[index] >> 16)
        xy[index] = np.uint32(y * pitch + x) if (x < width) & (y < height) else _NO_PLACE
        furthest = max(furthest, xy[index])
    return bool(furthest != _NO_PLACE)
