"""What a core is given between two resets: register values, a stream, and a pattern of idles and stalls."""

from dataclasses import dataclass
from functools import cached_property
from random import Random

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import EVENT, Events
from snn_rpn_model.spec.words import INPUT_FIELDS, MAX_STEP_US, Kind
from snn_rpn_sim.compiled import ACCEPTS, OFFERS
from snn_rpn_sim.masks import draw_masks, single_events
from snn_rpn_sim.soak.configs import draw_registers, spread

EPISODE_CLOCKS = 60_000  # roughly, on a small sensor
PACE_CLOCKS = 1 << 14


@dataclass(frozen=True)
class Episode:
    config: Config
    origin_us: int
    events: Events  # one for each input word, on a clock that does not wrap
    kinds: NDArray[np.uint16]
    pace: NDArray[np.uint8]
    broken_off: bool  # by the next reset, with words still in flight
    masks: NDArray[np.uint32] | None  # one for each word, if the core has several lanes

    @cached_property
    def singly(self) -> tuple[Events, NDArray[np.uint16]]:
        """`events` and `kinds` as they would be with one lane."""
        return (self.events, self.kinds) if self.masks is None else single_events(self.events, self.kinds, self.masks)


def draw_episode(random: Random, build: Config, lanes: int = 1) -> Episode:
    pixels, neurons = build.width * build.height, build.x.neurons * build.y.neurons
    # From a stream that is nearly all sweeps and scans to one that is nearly all events.
    tick_clocks = 20 + pixels / build.horizon_ticks + neurons * (1 + build.lateral) / 2
    events_per_tick = tick_clocks * spread(random, *random.choice([(0.002, 0.3), (0.3, 20)]))
    count = 20 + round(max(EPISODE_CLOCKS, 2 * pixels) / (2 + tick_clocks / events_per_tick))
    config = draw_registers(random, build, events_per_tick)
    origin_us = random.choice([0, random.getrandbits(40), 2**32 - round(count / events_per_tick * config.tick_us / 2)])

    rng = np.random.default_rng(random.getrandbits(64))
    events, kinds = np.zeros(count, EVENT), np.zeros(count, np.uint16)
    events["x"], events["y"] = _positions(random, rng, config, count)
    kinds[_some(random, rng, count, 0.05)] = Kind.TIME
    events["t"] = origin_us + _times(random, rng, config, count, events_per_tick)
    # A flush has no stamp, so one that hid a long silence could make the next look like a step back.
    flushes = rng.integers(1, count, size=random.choice([0, 2, 10]))
    kinds[[*flushes[events["t"][flushes] - events["t"][flushes - 1] < MAX_STEP_US // 16], -1]] = Kind.FLUSH
    pace = _spells(random, rng) * OFFERS | _spells(random, rng) * ACCEPTS
    masks = None
    if lanes > 1:
        events["x"], masks = draw_masks(rng, events["x"], crowded=spread(random, 0.01, 1))
    return Episode(config, origin_us, events, kinds, pace, random.random() < 0.2, masks)


def _some(random: Random, rng: Generator, count: int, most: float) -> NDArray[np.bool_]:
    """Picks none, or a share of up to `most`."""
    return rng.random(count) < random.choice([0, spread(random, most / 100, most)])


def _positions(random: Random, rng: Generator, config: Config, count: int) -> NDArray[np.int64]:
    """Spots that wander, stick to the borders and come back, with noise, echoes, and strays outside the sensor."""
    size = np.array([config.width, config.height])
    spots, legs = random.randint(1, 4), random.choice([2, 10, 100])
    places = rng.uniform(-0.15, 1.15, (random.choice([3, 30]), 2)) * size
    routes = places[rng.integers(len(places), size=(spots, legs))]
    spot, (leg, along) = rng.integers(spots, size=count), np.divmod(np.arange(count) * (legs - 1) / count, 1)
    start, end = routes[spot, leg.astype(int)], routes[spot, leg.astype(int) + 1]
    centres = start + (end - start) * along[:, None] * random.choice([0, 1])
    xy = rng.normal(centres, spread(random, 0.3, 2 * config.window)).astype(np.int64).clip(0, size - 1)

    noise = _some(random, rng, count, 1)
    if random.random() < 0.5:  # a spell in which the camera moves, or the light changes
        first = random.randrange(count)
        noise[first : first + round(count * spread(random, 0.05, 0.5))] = True
    xy[noise] = rng.integers(size, size=(noise.sum(), 2))
    echoes = np.flatnonzero(_some(random, rng, count, 0.5))
    xy[echoes] = xy[(echoes - rng.integers(1, 20, len(echoes))).clip(0)]
    for axis, name in enumerate("xy"):
        strays, side = _some(random, rng, count, 0.02), int(size[axis])
        xy[strays, axis] = rng.choice([side, 2 ** side.bit_length(), 2 ** INPUT_FIELDS[name] - 1], strays.sum())
    return xy.T


def _times(random: Random, rng: Generator, config: Config, count: int, events_per_tick: float) -> NDArray[np.int64]:
    """Since the origin: a Poisson stream with a few silences, some late stamps, and some on the edge of a frame."""
    horizon_us = config.horizon_ticks * config.tick_us
    steps = rng.exponential(config.tick_us / events_per_tick, count)
    silences = rng.integers(count, size=random.choice([0, 1, 5]))
    for index in silences:
        near_rest = random.choice([1, 2]) * horizon_us + random.uniform(-3, 3) * config.tick_us
        steps[index] = random.choice([near_rest, random.uniform(0, horizon_us), spread(random, 1e6, MAX_STEP_US)])
    times = steps.cumsum().astype(np.int64)

    late = _some(random, rng, count, 0.2)
    late[silences] = False
    times[late] -= rng.integers(round(spread(random, 2, MAX_STEP_US // 2)), size=late.sum())
    edges = np.flatnonzero(np.diff(steps.cumsum() // config.frame_us)) + 1
    edges = edges[(rng.random(len(edges)) < 0.3) & ~late[edges]]
    times[edges] -= times[edges] % config.frame_us + rng.integers(2, size=len(edges))
    return times


def _spells(random: Random, rng: Generator) -> NDArray[np.uint8]:
    """Whether one end takes part in each clock: always, or in spells at full rate, with hiccups, and nearly stopped."""
    shares = random.choice([[1.0], [1, 1, 1, 1, 0.9, 0.5, 0.05], [1.0, 1, 1, 1, 1, 0]])
    spell = (rng.random(PACE_CLOCKS) < 1 / spread(random, 4, 200)).cumsum()
    return (rng.random(PACE_CLOCKS) < rng.choice(shares, spell[-1] + 1)[spell]).astype(np.uint8)
