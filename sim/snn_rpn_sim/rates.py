"""The core's rate in simulation, on the streams that are hardest for it."""

from dataclasses import replace

import numpy as np

from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_model.network import Network
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import EVENT, Events
from snn_rpn_sim.compiled import CompiledCore

EVENTS_PER_US = 100
STREAMS = ("one pixel", "one window", "random pixels")


def hard_stream(config: Config, name: str, duration_us: int) -> tuple[Config, Events]:
    """The window and the random pixels have no dead time, so that every event reaches the convolution layer."""
    events = np.zeros(duration_us * EVENTS_PER_US, EVENT)
    events["t"] = np.arange(len(events)) // EVENTS_PER_US
    random = np.random.default_rng(0)
    for axis, pixels in (("x", config.width), ("y", config.height)):
        spread = {"one pixel": 1, "one window": config.window, "random pixels": pixels}[name]
        events[axis] = (config.stride if spread < pixels else 0) + random.integers(spread, size=len(events))
    return config if name == "one pixel" else replace(config, dead_time_ms=0), events


def events_per_clock(config: Config, events: Events, fabric: Fabric = FAST) -> float:
    """With every sweep and read-out, the last included. The output must be the model's."""
    rtl, model = CompiledCore(config, 0, fabric), Network(config, 0)
    ours, expected = (np.concatenate([core.feed(events), core.flush()]) for core in (rtl, model))
    rtl.close()
    assert np.array_equal(ours, expected), "the RTL differs from the model"
    return len(events) / rtl.stats["cycles"]
