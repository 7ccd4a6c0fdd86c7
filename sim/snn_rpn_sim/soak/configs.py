"""Random legal configurations. Each range gives its two ends often, since that is where widths overflow."""

import math
from dataclasses import replace
from random import Random
from typing import Any

from snn_rpn_hdl.fabric import COMPACT, FAST, LARGE
from snn_rpn_model.spec.background import MAX_LEVEL, level_shift, poll
from snn_rpn_model.spec.config import FRACTION_BITS, MAX_PIXEL_THRESHOLD, MAX_SENSOR_SIDE, Config
from snn_rpn_model.spec.words import VECTOR_PIXELS

FABRICS = {"fast": FAST, "compact": COMPACT, "large": LARGE}
LEAST_CODE = 2**-FRACTION_BITS


def spread(random: Random, low: float, high: float, ends: float = 0.15) -> float:
    """Even on a logarithmic scale, but for the share of draws that give `low` or `high` exactly."""
    return random.choice([low, high]) if random.random() < ends else low * (high / low) ** random.random()


def _sensor(random: Random) -> list[int]:
    """Mostly small, since clearing takes a clock per pixel. Thin ones reach the widest coordinates cheaply."""
    most = random.choices([(70, 70), (400, 300), (MAX_SENSOR_SIDE, 40), (MAX_SENSOR_SIDE,) * 2], [76, 8, 12, 4])[0]
    return random.sample([round(spread(random, 32, side, ends=0.4)) for side in most], 2)


def draw_build(random: Random) -> tuple[Config, str, int]:
    """Build parameters, the name of a fabric, and the number of lanes."""
    width, height = _sensor(random)
    window = round(spread(random, 2, 64, ends=0.1))
    stride = round(spread(random, window // 2 + 1, window, ends=0.3))
    tick_us = 2 ** random.randint(4, 14)
    config = Config(
        width=width,
        height=height,
        tick_us=tick_us,
        stamp_bits=random.randint(4, 10),
        pixel_bits=random.choice([0, random.randint(4, 12)]),
        window=window,
        stride=stride,
        bin_px=round(spread(random, math.ceil(stride / 32), stride)),
        boxes=random.choice(["trimmed", "trimmed", "windows"]),
        engines=random.choice([1, 2, 4]),
        lateral_weight=random.choice([0, 1]),
        deviations=random.choice([0, 1, 1]),
        **dict.fromkeys(("dead_time_ms", "tau_m_ms", "tau_g_ms", "pixel_tau_ms"), tick_us / 1000),
    )
    return config, random.choice(list(FABRICS)), random.choice([1, VECTOR_PIXELS])


def draw_registers(random: Random, build: Config, events_per_tick: float) -> Config:
    """Mostly with a threshold that a stream of this rate crosses often but not always, so that errors show."""
    tick_ms, horizon, most = build.tick_us / 1000, build.horizon_ticks, build.state_max * LEAST_CODE
    taus = {name: spread(random, 0.25, horizon) for name in ("tau_m_ms", "tau_g_ms", "pixel_tau_ms")}
    if random.random() < 0.1:
        taus["tau_m_ms"] = taus["tau_g_ms"]
    dead_ticks = random.choice([0, spread(random, 1, 4), spread(random, 1, horizon)])
    pixel_threshold = spread(random, 1, MAX_PIXEL_THRESHOLD) if build.pixel_bits else 1

    spikes = events_per_tick / 4 / pixel_threshold  # that a busy neuron gets in a tick
    if dead_ticks:
        spikes = min(spikes, build.window**2 / dead_ticks)
    gain = max(spikes * min(taus["tau_g_ms"], 20), 1)
    weight = spread(random, LEAST_CODE, most if random.random() < 0.25 else max(most / gain, LEAST_CODE))
    if build.adapts and random.random() < 0.85:
        # Thresholds that adapt are levels, so a stream must fill a fair part of their range to cross them.
        weight = min(MAX_LEVEL * 2 ** level_shift(build) * LEAST_CODE / gain * spread(random, 0.3, 8), most)
    threshold = min(weight * gain, most) * spread(random, 0.003, 0.1 if build.adapts else 0.7)
    if random.random() < 0.1:
        threshold = spread(random, LEAST_CODE, most, ends=0.6)
    lateral = random.choices([0, weight * spread(random, 0.05, 20), spread(random, LEAST_CODE, most)], [1, 6, 2])[0]
    frame_ms = tick_ms * spread(random, 0.3, 30) if random.random() < 0.9 else spread(random, 1, 10_000, ends=0.6)
    round_ms = build.neurons / poll(build).visits * tick_ms

    def code(value: float) -> float:
        return min(max(value, LEAST_CODE), most)

    settings: dict[str, Any] = {name: ticks * build.tick_us / 1000 for name, ticks in taus.items()}
    return replace(
        build,
        **settings,
        frame_ms=max(frame_ms, 1),
        dead_time_ms=dead_ticks * build.tick_us / 1000,
        pixel_threshold=pixel_threshold,
        weight=code(weight),
        threshold=code(threshold),
        lateral_weight=code(lateral) if build.lateral and lateral else 0,
        deviations=spread(random, 0.05, random.choice([1, 3, 16])) if build.adapts else 0,
        # Most episodes last only a few of the poll's rounds.
        learn_ms=min(
            random.choices([0, round_ms * spread(random, 0.5, 6), spread(random, 1, 2000)], [1, 7, 2])[0], 2000
        ),
    )
