"""Seeded input streams, one for each corner of the design."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from typing import Any, NamedTuple

from snn_rpn_model.plain.convolution import windows_of
from snn_rpn_model.spec.alarms import stretches
from snn_rpn_model.spec.background import GRADE_SHIFT, level_shift, poll
from snn_rpn_model.spec.config import FRACTION_BITS, Config
from snn_rpn_model.spec.words import INPUT_FIELDS, MAX_STEP_US, Kind


class Word(NamedTuple):
    t: int  # does not wrap
    x: int = 0
    y: int = 0
    kind: Kind = Kind.EVENT


@dataclass(frozen=True)
class Scenario:
    config: Config  # differs from the build's in its registers only
    words: list[Word]
    origin_us: int = 0
    ragged: bool = True  # with idles and stalls


SCENARIOS: dict[str, Callable[[Config, Random], Scenario]] = {}
# These tell the blocks before the convolution nothing new.
OF_THE_BACKGROUND = ("lamp", "many_lamps", "rising_noise", "glare", "camera_moves")


def _scenario(make: Callable[[Config, Random], Scenario]) -> Callable[[Config, Random], Scenario]:
    """Adds the closing flush."""

    def flushed(config: Config, random: Random) -> Scenario:
        scenario = make(config, random)
        return replace(scenario, words=[*scenario.words, Word(random.getrandbits(32), kind=Kind.FLUSH)])

    SCENARIOS[make.__name__] = flushed
    return make


def _lively(config: Config, **changes: float) -> Config:
    """Short frames, and a threshold that a small stimulus crosses often but not always."""
    settings = {"frame_ms": max(4.7 * config.tick_us / 1000, 1), "threshold": 1.3, "weight": 1.0}
    settings["dead_time_ms"] = 3 * config.tick_us / 1000
    settings["deviations"] = 0.3 * config.adapts
    settings |= changes
    if config.adapts:
        # No threshold that adapts is under one grade, so a spike must weigh more in a larger window.
        scale, most = 2 * 2 ** (level_shift(config) + GRADE_SHIFT - FRACTION_BITS), _most(config)
        settings |= {name: min(settings[name] * scale, most) for name in ("weight", "threshold")}
    return replace(config, **settings)  # type: ignore[arg-type]


def _most(config: Config) -> float:
    return config.state_max / 2**FRACTION_BITS


def _burst(config: Config, random: Random, t: int, x: int, y: int, count: int = 12) -> list[Word]:
    """Events around a point, over three ticks."""

    def near(centre: int, pixels: int) -> int:
        return min(max(centre + random.randint(-1, 1) * random.randint(0, 3), 0), pixels - 1)

    times = sorted(t + random.randrange(3 * config.tick_us) for _ in range(count))
    return [Word(time, near(x, config.width), near(y, config.height)) for time in times]


def _anywhere(config: Config, random: Random) -> tuple[int, int]:
    return random.randrange(config.width), random.randrange(config.height)


def _wandering(config: Config, random: Random, start_us: int, ticks: int) -> list[Word]:
    (x, y), words = _anywhere(config, random), []
    for tick in range(ticks):
        x, y = (x + random.randint(0, 2)) % config.width, (y + random.randint(0, 1)) % config.height
        t = start_us + tick * config.tick_us
        words += [*_burst(config, random, t, x, y), *(Word(t, *_anywhere(config, random)) for _ in range(3))]
    return sorted(words)


def brief(config: Config, random: Random) -> Scenario:
    """A few frames, short enough to play many times."""
    words = [*_wandering(config, random, 0, 12), Word(0, kind=Kind.FLUSH)]
    return Scenario(_lively(config, threshold=0.3), words)


@_scenario
def traffic(config: Config, random: Random) -> Scenario:
    return Scenario(_lively(config, weight=0.7), _wandering(config, random, 0, 40))


@_scenario
def same_pixel_back_to_back(config: Config, random: Random) -> Scenario:
    """A pixel returns after 1 to 20 clocks: every distance that is forwarded, and the first that is not."""
    words = []
    for distance in range(1, 21):
        pixels = [_anywhere(config, random) for _ in range(distance)]
        for tick in (2 * distance, 2 * distance + 1):
            words += [Word(tick * config.tick_us, *pixel) for pixel in pixels * 3]
    return Scenario(_lively(config, threshold=0.3), words, ragged=False)


@_scenario
def same_window_back_to_back(config: Config, random: Random) -> Scenario:
    """As above with no dead time, so that the repeats reach the convolution neurons and the counts."""
    scenario = same_pixel_back_to_back(config, random)
    return replace(scenario, config=_lively(config, dead_time_ms=0, threshold=0.6, pixel_threshold=1))


@_scenario
def few_windows_in_any_order(config: Config, random: Random) -> Scenario:
    """Each engine meets its neurons again at every distance, with potentials and currents of any size."""
    places = [random.randrange(1, 3) * config.stride + random.randrange(-1, 2) for _ in range(12)]
    pixels, words = list(zip(places, reversed(places), strict=True)), []
    for tick in range(36):
        words += [Word(tick * config.tick_us, *pixel) for pixel in random.choices(pixels, k=random.choice([12, 50]))]
    changes: dict[str, Any] = {"weight": _most(config) / 97, "threshold": _most(config) * 0.55}
    changes |= {"tau_m_ms": config.tick_us / 1000, "tau_g_ms": 4 * config.tick_us / 1000}
    changes["frame_ms"] = max(9 * config.tick_us / 1000, 1)  # so that the counts take any size too
    return Scenario(replace(_lively(config, dead_time_ms=0, pixel_threshold=1), **changes), words, ragged=False)


@_scenario
def saturation(config: Config, random: Random) -> Scenario:
    """Currents, counts and lateral input hit their limits, and potentials come close to theirs."""
    most = _most(config)
    changes: dict[str, Any] = {"weight": most / 3, "threshold": most * 0.3}
    changes["lateral_weight"] = most / 2 * config.lateral
    x, y = _anywhere(config, random)
    # Four neurons fire together. A neighbour of two of them then fires only if its input did not wrap.
    words = [Word(tick * config.tick_us, config.stride, config.stride) for tick in (0, 0, 0, 0, 3)]
    words += [Word(8 * config.tick_us, 3 * config.stride - 1, config.stride - 1)]
    words += [Word(10 * config.tick_us, x, y)] * (2**config.count_bits + 3 if config.bins else 9)
    for tick in range(10, 34, 3):
        words += _burst(config, random, tick * config.tick_us, x, y, count=50)
    return Scenario(replace(_lively(config, dead_time_ms=0, pixel_threshold=1), **changes), words)


@_scenario
def top_bit_of_the_potential(config: Config, random: Random) -> Scenario:
    """Potentials climb through their whole range, so one fires for its top bit while its other bits lie too low."""
    most, pixels = _most(config), random.sample(_in_each_window(config), 4)
    words = [Word(0, *pixel) for number, pixel in enumerate(pixels) for _ in range(5 + number)]
    words += [Word(tick * config.tick_us, *pixel) for tick in range(1, 12, 2) for pixel in pixels]
    changes: dict[str, Any] = {"weight": most / 8, "threshold": most * 0.49, "tau_m_ms": 2 * config.tick_us / 1000}
    changes["tau_g_ms"] = config.horizon_ticks * config.tick_us / 1000
    return Scenario(replace(_lively(config, dead_time_ms=0, pixel_threshold=1), **changes), words)


@_scenario
def borders(config: Config, random: Random) -> Scenario:
    """Every row and column, along the edges; and coordinates just outside, or that would alias if cut short."""
    right, bottom = config.width - 1, config.height - 1
    edge = [(x, y) for x in range(config.width) for y in (0, bottom)]
    edge += [(x, y) for y in range(config.height) for x in (0, right)]
    edge += [(right + 1, 0), (0, bottom + 1)]
    edge += [(2**bit, 1) for bit in range(right.bit_length(), INPUT_FIELDS["x"])]
    edge += [(1, 2**bit) for bit in range(bottom.bit_length(), INPUT_FIELDS["y"])]
    edge += [(2 ** INPUT_FIELDS["x"] - 1, 2 ** INPUT_FIELDS["y"] - 1)]
    words = [Word(tick * config.tick_us, *pixel) for tick in (0, 2, 6) for pixel in random.sample(edge, len(edge))]
    # The dead time shows if the end of one row shares its state with the start of the next.
    return Scenario(_lively(config, threshold=0.2, dead_time_ms=config.tick_us / 1000, pixel_threshold=1), words)


@_scenario
def stamp_wrap(config: Config, random: Random) -> Scenario:
    """Neurons wake at the ages where their short stamps expire and wrap, while a far pixel keeps the ticks coming."""
    horizon, tick_us = config.horizon_ticks, config.tick_us
    ages = [base + step for base in (horizon, 2 * horizon) for step in (-1, 0, 1, 2, 3)]
    words = [Word(tick * tick_us, 0, 0) for tick in range(0, max(ages) + 12, horizon // 2)]
    for age in ages:
        (x, y), start = _anywhere(config, random), random.randrange(4)
        words += [Word((start + tick) * tick_us, x, y) for tick in (0, age, age + 2) for _ in range(4)]
        words += [Word((start + age) * tick_us, abs(x - 1), y)] * 4  # it reaches the neuron while the other is dead
    changes = {"dead_time_ms": horizon * tick_us / 1000, "frame_ms": max(horizon * tick_us / 2000, 1)}
    return Scenario(_lively(config, threshold=0.05, weight=4, **changes), sorted(words))


@_scenario
def timestamp_wrap(config: Config, random: Random) -> Scenario:
    """The 32-bit stamp wraps, and then so does the time since the origin."""
    origin_us = 2**32 - 9 * config.tick_us - 5
    words = _wandering(config, random, origin_us, 16)
    words += [Word(origin_us + step * MAX_STEP_US, kind=Kind.TIME) for step in (1, 2, 3)]
    words += _wandering(config, random, origin_us + 2**32 - 8 * config.tick_us, 16)
    return Scenario(_lively(config), words, origin_us)


@_scenario
def long_silences(config: Config, random: Random) -> Scenario:
    """Gaps of a few frames, of just about the time that neurons take to rest, and of the longest step."""
    horizon_us, (x, y), t, words = config.horizon_ticks * config.tick_us, _anywhere(config, random), 0, []
    for gap_us in (11 * config.tick_us, horizon_us, 2 * horizon_us, 2**31 - 2**25):
        words += _burst(config, random, t + gap_us, x, y, count=30)
        t = words[-1].t
    return Scenario(_lively(config, threshold=0.4, weight=3 if config.adapts else 1), words)


@_scenario
def disorder(config: Config, random: Random) -> Scenario:
    """Late stamps, some from before the origin, among time words and flushes; and stamps right on a frame's edge."""
    config, origin_us = _lively(config, threshold=0.6), 1_000_003
    words = [Word(origin_us - 5, 1, 1)]
    for word in _wandering(config, random, origin_us, 30):
        frame_edge = word.t - (word.t - origin_us) % config.frame_us + config.frame_us
        odd = [word._replace(t=word.t - random.randrange(10**7)), word._replace(kind=Kind.TIME)]
        rare = [word._replace(kind=Kind.FLUSH), word._replace(t=frame_edge), word._replace(t=frame_edge - 1)]
        words += random.choices([word, *odd, *rare], [200, 20, 10, 1, 1, 2])
    words.insert(len(words) // 2, Word(0, kind=Kind.FLUSH))
    return Scenario(config, words, origin_us)


def _in_each_window(config: Config) -> list[tuple[int, int]]:
    """For each neuron in raster order, a pixel that only its window holds, as far as the border lets it."""
    columns, rows = (
        [min(neuron * axis.stride + axis.overlap, axis.pixels - 1) for neuron in range(axis.neurons)]
        for axis in (config.x, config.y)
    )
    return [(x, y) for y in rows for x in columns]


@_scenario
def lamp(config: Config, random: Random) -> Scenario:
    """It settles, dims, brightens and goes, while spots pass it. Only a quick poll has the rounds to learn it all."""
    (x, y), words = random.choice(_in_each_window(config)), []
    for tick, events in enumerate([6] * 22 + [2] * 14 + [14] * 14 + [0] * 10 + [3] * 4):
        t = tick * config.tick_us
        words += [*[Word(t, x, y)] * events, Word(t, *_anywhere(config, random))]
        words += _burst(config, random, t, x, y, count=24 * (tick % 9 == 8))
    round_ms = config.neurons / poll(config).visits * config.tick_us / 1000
    changes = {"weight": 0.2, "threshold": 0.5, "deviations": 1.0 * config.adapts, "learn_ms": 1.5 * round_ms}
    changes["frame_ms"] = max(7 * config.tick_us / 1000, 1)
    return Scenario(_lively(config, dead_time_ms=0, pixel_threshold=1, **changes), sorted(words))


@_scenario
def many_lamps(config: Config, random: Random) -> Scenario:
    """Of any brightness, and long enough for a quick poll's streaks to fill, while spots pass and lamps change."""
    windows = _in_each_window(config)
    lamps = {pixel: random.random() ** 2 * 4 for pixel in random.sample(windows, min(len(windows) // 2 - 1, 16))}
    words = []
    for tick in range(110):
        if tick > 70:
            lamps[random.choice(list(lamps))] *= random.choice([0.3, 2])
        lit = [pixel for pixel, events in lamps.items() for _ in range(min(int(events + random.random()), 8))]
        words += [Word(tick * config.tick_us, *pixel) for pixel in [*lit, *[random.choice(windows)] * 3]]
    round_ms = config.neurons / poll(config).visits * config.tick_us / 1000
    changes: dict[str, Any] = {
        "weight": _most(config) / 41,
        "deviations": 0.5 * config.adapts,
        "learn_ms": min(33 * round_ms, 2000),
    }
    changes |= {"tau_g_ms": 8 * config.tick_us / 1000, "frame_ms": max(9 * config.tick_us / 1000, 1)}
    return Scenario(replace(_lively(config, dead_time_ms=0, pixel_threshold=1), **changes), words)


@_scenario
def rising_noise(config: Config, random: Random) -> Scenario:
    """Most neurons decay on every tick, so that a carry from a product's lowest bits shows."""
    windows, words = random.sample(_in_each_window(config), min(config.neurons, 40)), []
    for tick in range(64):
        pixels = [*random.choices(windows, k=20 + tick), *random.choices(windows[:8], k=tick // 2)]
        words += [Word(tick * config.tick_us, *pixel) for pixel in pixels]
    changes: dict[str, Any] = {"weight": _most(config) / 23, "deviations": 0.2 * config.adapts}
    changes |= {"tau_m_ms": 1.3 * config.tick_us / 1000, "tau_g_ms": 2.1 * config.tick_us / 1000}
    lively = _lively(config, dead_time_ms=0, pixel_threshold=1, lateral_weight=0, threshold=0.1)
    return Scenario(replace(lively, **changes), words, ragged=False)


@_scenario
def glare(config: Config, random: Random) -> Scenario:
    """The whole sensor saturates for a few frames, and is still recovering at the end."""
    words = [Word(tick * config.tick_us, *pixel) for tick in range(0, 16, 2) for pixel in _in_each_window(config)]
    words += _wandering(config, random, 27 * config.tick_us, 7)
    deviations = 0.4 if poll(config).visits > 8 else 1  # the median steps by margins, so few visits need wide ones
    lively = _lively(config, dead_time_ms=0, pixel_threshold=1, deviations=deviations * config.adapts)
    return Scenario(replace(lively, weight=_most(config) * 0.9), words)


@_scenario
def camera_moves(config: Config, random: Random) -> Scenario:
    """Frames in which just enough neurons fire to be restless, or one too few, or all."""
    rule, pixels, words = stretches(config), _in_each_window(config), []
    whole = [pixels[start : start + rule.length] for start in range(0, len(pixels) - rule.length + 1, rule.length)]
    frame_us = 6 * config.tick_us

    def is_shared(pixel: tuple[int, int]) -> bool:
        return len(windows_of(config.x, pixel[0]) + windows_of(config.y, pixel[1])) > 2

    for frame, missing in enumerate((0, 1, 0, None)):
        busy = random.sample(whole, min(rule.least_busy, len(whole)))
        shuffled = (sorted(random.sample(stretch, rule.length), key=is_shared) for stretch in busy)
        enough = [pixel for stretch in shuffled for pixel in stretch[: rule.least_fired]]
        chosen = pixels if missing is None else enough[missing:]
        words += [Word(frame * frame_us + tick * config.tick_us, *pixel) for tick in (0, 3) for pixel in chosen]
    changes = {"weight": 4, "threshold": 0.1, "frame_ms": frame_us / 1000, "deviations": 0.01 * config.adapts}
    return Scenario(_lively(config, dead_time_ms=0, pixel_threshold=1, lateral_weight=0, **changes), words)
