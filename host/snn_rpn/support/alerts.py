"""What the user is told, from a back end's counts: a row of `ALERTS` for each way in which boxes go missing."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from snn_rpn_model.spec.config import Config

log = logging.getLogger(__name__)

Stats = Counter[str]  # what a back end does not count reads as 0

RULES = ("min_spikes", "min_density", "min_area")
# Noise makes a strong candidate now and then, but not this many, nor one among so few others.
LEAST_STRONG = 5
MOST_PER_STRONG = {"trimmed": 1000, "windows": 10}  # by `boxes`: without tracks, noise passes more easily
# Far traffic makes a few small travellers too, but they grow into boxes.
LEAST_SMALL, MOST_BOXES_PER_SMALL = 3, 50
LEAST_RESTLESS_FRAMES = 3  # a change of light passes in fewer, and must not use up a live stream's one warning
LEAST_SATURATED_MS = 100  # the burst with which a sensor starts is over sooner
SMEARING_FRAME_MS = 200  # in a longer one, traffic alone can cover the picture


class Alert(NamedTuple):
    applies: Callable[[Stats, Config], bool]
    message: Callable[[Stats, Config], str]
    only_at_end: bool = False


def _too_many_objects(stats: Stats, config: Config) -> str:
    lost, held = f"{stats['rejected_max_objects_heavy']:,}", stats["softcore_objects"]
    if not held:
        limit, cure = f"max_objects = {config.max_objects}", "raise max_objects"
    else:
        setting = "softcore_objects" if held < config.max_objects else "softcore_objects and max_objects"
        limit, cure = f"the soft-core's {held} objects", f"build it with more {setting}, or with --clustering host"
    return f"pieces heavy enough to be boxes were dropped from frames with over {limit}: {lost}; {cure}"


def _strong(stats: Stats) -> dict[str, int]:
    return {rule: stats[f"rejected_{rule}_strong"] for rule in RULES}


def _passed_over_small(stats: Stats, config: Config) -> bool:
    """A `min_area` that is large for `object_px` is the user's own choice."""
    follows_the_objects = config.boxes == "trimmed" and 1 < config.min_area <= (config.object_px / 3) ** 2
    small = stats["rejected_min_area_strong"]
    return follows_the_objects and small >= max(LEAST_SMALL, stats["boxes"] / MOST_BOXES_PER_SMALL)


def _small_things(stats: Stats, config: Config) -> str:
    smaller = max(-(-config.object_px // 4), 2)
    return (
        f"passed over small things that travel, {stats['rejected_min_area_strong']:,} times: they are too small for "
        f"object_px = {config.object_px}; to find them, give their size, such as --object-px {smaller}"
    )


def _all_were_rejected(stats: Stats, config: Config) -> bool:
    strong, rejected = sum(_strong(stats).values()), sum(stats[f"rejected_{rule}"] for rule in RULES)
    is_silent = not stats["boxes"] and not _passed_over_small(stats, config)
    return is_silent and strong >= max(LEAST_STRONG, rejected / MOST_PER_STRONG[config.boxes])


def _no_box(stats: Stats, config: Config) -> str:
    strong = _strong(stats)
    rule = max(RULES, key=strong.__getitem__)
    return (
        f"there is no box, though {sum(strong.values()):,} candidates looked like objects: "
        f"{rule} = {getattr(config, rule)} rejected {strong[rule]:,} of them; lower {rule}"
    )


def _frames(count: int) -> str:
    return "1 frame" if count == 1 else f"{count:,} frames"


def _stays_saturated(stats: Stats, config: Config) -> bool:
    return stats["saturated_frames"] * config.frame_ms >= LEAST_SATURATED_MS


def _a_burst_left_no_box(stats: Stats, config: Config) -> bool:
    return stats["saturated_frames"] > 0 and not stats["boxes"] and not _stays_saturated(stats, config)


def _saturated(stats: Stats, config: Config) -> str:
    return (
        f"the sensor is saturated in {_frames(stats['saturated_frames'])}, where noise or flicker hides objects; "
        "lower its noise, --mask the source (snn-rpn info finds it), or use less --bin, "
        f"a dead_time_ms under {config.dead_time_ms:g} with as short a tau_g_ms, or a shorter frame"
    )


def _restless(stats: Stats, config: Config) -> str:
    parts = [
        f"nearly all of the picture changes in {_frames(stats['restless_frames'])}",
        "unless a crowd fills it, the camera moves or is in heavy rain, and those frames' boxes are unreliable: "
        "steady it, shield it, or leave those times out with --start and --stop",
    ]
    if not config.adapts:
        parts.append("noise does the same to a fixed threshold: raise threshold, or set deviations above 0")
    if config.frame_ms > SMEARING_FRAME_MS:
        parts.append("traffic does the same in long frames: use a shorter frame")
    return "; ".join(parts)


ALERTS = (
    Alert(_stays_saturated, _saturated),
    Alert(_a_burst_left_no_box, _saturated, only_at_end=True),
    Alert(lambda stats, _: stats["restless_frames"] >= LEAST_RESTLESS_FRAMES, _restless),
    Alert(lambda stats, _: 0 < stats["restless_frames"] < LEAST_RESTLESS_FRAMES, _restless, only_at_end=True),
    Alert(lambda stats, _: stats["rejected_max_objects_heavy"] > 0, _too_many_objects),
    Alert(
        lambda stats, config: stats["softcore_objects"] > config.max_objects,
        lambda stats, config: (
            f"the soft-core keeps {stats['softcore_objects']} objects, not max_objects = {config.max_objects}; "
            "build it with that setting"
        ),
    ),
    Alert(_passed_over_small, _small_things),
    Alert(_all_were_rejected, _no_box, only_at_end=True),
)


class Alerts:
    """Logs each of `ALERTS` once at most, after the `name` of the stream if it has one."""

    def __init__(self, config: Config, name: str | None = None) -> None:
        self._config, self._prefix, self._unsaid = config, f"{name}: " if name else "", list(ALERTS)

    def check(self, counts: Mapping[str, int], at_end: bool = False) -> None:
        stats = Counter(counts)
        for alert in tuple(self._unsaid):
            if (at_end or not alert.only_at_end) and alert.applies(stats, self._config):
                self._unsaid.remove(alert)
                log.warning("%s%s%s", self._prefix, "" if at_end else "so far, ", alert.message(stats, self._config))
