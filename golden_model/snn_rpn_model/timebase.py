"""Timestamps become ticks and frames, and events outside the sensor are dropped."""

import numpy as np
from numba import njit

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Events
from snn_rpn_model.spikes import RUN, Spikes


class Timebase:
    """Time never runs backwards: an event stamped in the past arrives now."""

    def __init__(self, config: Config, origin_us: int) -> None:
        self._constants = (origin_us, config.tick_us, config.frame_us, config.width, config.height)
        self.tick = 0
        self.frame = 1

    def feed(self, events: Events) -> Spikes:
        spikes = _split_into_runs(events, self.tick, self.frame, *self._constants)
        self.tick, self.frame = int(spikes.runs[-1]["tick"]), int(spikes.runs[-1]["frame"])
        return spikes

    def flush(self) -> Spikes:
        """Closes the open frame. No time passes for the neurons."""
        self.frame += 1
        nowhere = np.empty(0, np.uint16)
        return Spikes(nowhere, nowhere, np.array([(0, 0, self.tick, self.frame)], RUN))


@njit(cache=True, nogil=True)
def _split_into_runs(
    events: Events, tick: int, frame: int, origin_us: int, tick_us: int, frame_us: int, width: int, height: int
) -> Spikes:
    xs, ys = np.empty(len(events), np.uint16), np.empty(len(events), np.uint16)
    runs = np.empty(len(events) + 1, RUN)
    taken = kept = 0
    for count in range(1, len(runs) + 1):
        run = runs[count - 1]
        run["start"], run["tick"], run["frame"] = kept, tick, frame
        run_end_us = origin_us + min((tick + 1) * tick_us, frame * frame_us)
        while taken < len(events):
            event = events[np.uint64(taken)]  # unsigned, which spares Numba's check for negative indices
            t, x, y = event["t"], event["x"], event["y"]
            if t >= run_end_us:
                break
            if x < width and y < height:
                xs[np.uint64(kept)], ys[np.uint64(kept)] = x, y
                kept += 1
            taken += 1
        run["stop"] = kept
        if taken == len(events):
            break
        elapsed_us = events[taken]["t"] - origin_us
        tick, frame = max(tick, elapsed_us // tick_us), max(frame, elapsed_us // frame_us + 1)
    return Spikes(xs[:kept], ys[:kept], runs[:count])
