"""The fast model equals the plain one, which is the specification, for any configuration and stream."""

from dataclasses import astuple, replace
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snn_rpn import preset
from snn_rpn_model import convolution
from snn_rpn_model.background import SETTLED, end_frame, poll
from snn_rpn_model.decay import DECAY
from snn_rpn_model.network import Network
from snn_rpn_model.plain import PlainNetwork
from snn_rpn_model.plain.background import Habit
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.background import LEVEL_BITS, MAX_LEVEL, level_shift
from snn_rpn_model.spec.formats import EVENT, OUTSIDE
from snn_rpn_model.spec.tables import Decay, decay_table
from snn_rpn_model.spec.words import Kind
from snn_rpn_model.spikes import neuron_pitch
from snn_rpn_sim.blocks import QUICK_POLL, SMALL
from snn_rpn_sim.lighting import EPISODES, Lighting
from snn_rpn_sim.scenarios import OF_THE_BACKGROUND, SCENARIOS
from snn_rpn_sim.soak.configs import draw_build
from snn_rpn_sim.soak.episodes import draw_episode

FLUSH = None  # in place of a chunk of events


def plain_habits(background):
    """A wrong streak seldom lasts long enough to move a proposal, so the habits themselves are compared."""
    return {place: astuple(habit) for place, habit in background.habits.items() if habit != Habit()}


def fast_habits(config, background):
    learnt = zip(background.places.tolist(), background.habits.tolist(), strict=True)
    return {
        divmod(place, neuron_pitch(config))[::-1]: (habit & MAX_LEVEL, habit % SETTLED >> LEVEL_BITS, habit >= SETTLED)
        for place, habit in learnt
        if habit
    }


def run_plain(config, origin_us, chunks):
    """After each chunk: its proposals, the counters, the median and what the neurons have learnt."""
    network = PlainNetwork(config, origin_us)
    background = network.neurons.background
    for chunk in chunks:
        steps = [network.flush()] if chunk is FLUSH else [network.event(t, x, y) for t, x, y, _ in chunk.tolist()]
        proposals = [(step.closed_frame, *proposal) for step in steps for proposal in step.proposals]
        yield proposals, dict(network.stats), background.median, plain_habits(background)


def run_fast(config, origin_us, chunks):
    network = Network(config, origin_us)
    for chunk in chunks:
        found = network.flush() if chunk is FLUSH else network.feed(chunk)
        proposals = list(zip(*(found[name].tolist() for name in ("frame", "column", "row", "counts")), strict=True))
        habits = fast_habits(config, network._convolution._background) if config.adapts else {}
        assert network.settled_neurons == sum(settled for *_, settled in habits.values())
        yield proposals, dict(network.stats), network.background, habits


def compare(config, origin_us, events, kinds, cuts):
    """Gives the proposals, which both models agree on."""
    flushes = np.flatnonzero(kinds == Kind.FLUSH)
    edges = sorted({0, *cuts, *flushes, *(flushes + 1), len(events)})
    chunks = [FLUSH if kinds[start] == Kind.FLUSH else events[start:stop] for start, stop in pairwise(edges)]
    expected = list(run_plain(config, origin_us, chunks))
    assert list(run_fast(config, origin_us, chunks)) == expected
    return [proposal for proposals, *_ in expected for proposal in proposals]


@settings(deadline=None, max_examples=150, derandomize=True)
@given(seed=st.integers(0, 2**32))
def test_any_configuration_and_stream_in_any_chunks(seed):
    random = Random(seed)
    while (build := draw_build(random)[0]).width * build.height > 70 * 70:
        pass
    episode = draw_episode(random, build)
    events, kinds = episode.events[-4000:].copy(), episode.kinds[-4000:]
    events["x"][kinds == Kind.TIME] = OUTSIDE
    compare(
        episode.config, episode.origin_us, events, kinds, random.sample(range(len(events)), random.choice([0, 3, 20]))
    )


def compare_scenario(scenario):
    events = np.array([(word.t, word.x, word.y, 0) for word in scenario.words], EVENT)
    kinds = np.array([word.kind for word in scenario.words])
    assert compare(scenario.config, scenario.origin_us, events, kinds, range(0, len(events), 20))


@pytest.mark.parametrize("episode", EPISODES)
def test_levels_on_each_side_of_every_limit_of_the_learner(episode):
    lighting = Lighting(episode, Random(0))
    config, plain = lighting.config, lighting.model
    fast, saturated_frames = convolution.Convolution(config), 0
    for tick, visits in enumerate(lighting.ticks()):
        for (column, row), seen, *_ in visits:
            fast._neurons[row * neuron_pitch(config) + column] = (0, seen << level_shift(config), tick + 1)
        poll(fast._background, tick, tick + 1, fast._neurons, fast._decay)
        end_frame(fast._background)
        saturated_frames += plain.end_frame()
        assert fast_habits(config, fast._background) == plain_habits(plain)
        assert (fast._background.sensor["estimate"], fast.saturated_frames) == (plain._estimate, saturated_frames)


def test_tables_that_amplify_saturate_the_potential(monkeypatch):
    """No time constants give such tables, but a host may write them. Glare puts thresholds above any potential."""
    table = [decay_table(SMALL)[0], *[Decay(leak=600, charge=400, fade=500)] * (SMALL.horizon_ticks - 1)]
    monkeypatch.setattr("snn_rpn_model.plain.convolution.decay_table", lambda _: table)
    monkeypatch.setattr(convolution, "decay_by_gap", lambda _: np.array([*table, (0, 0, 0)], DECAY))
    compare_scenario(SCENARIOS["glare"](replace(SMALL, **QUICK_POLL), Random(0)))


@pytest.mark.parametrize("name", OF_THE_BACKGROUND)
@pytest.mark.parametrize("config", [SMALL, replace(SMALL, **QUICK_POLL)], ids=["slow poll", "quick poll"])
def test_a_scenario_of_the_benches(name, config):
    compare_scenario(SCENARIOS[name](config, Random(0)))


@pytest.mark.parametrize(
    "options", [{}, {"lateral_weight": 0.3}, {"object_px": 5}, {"object_px": 40}, {"name": "paper"}]
)
def test_a_scene_with_noise_and_hot_pixels(options):
    spec = SceneSpec(width=96, height=72, duration_s=2.5, objects_per_minute=300, noise_hz=2, hot_pixels=60)
    config = preset(options.pop("name", "default"), width=spec.width, height=spec.height, **options)
    events = generate(spec).events
    proposals = compare(config, 0, events, np.zeros(len(events)), range(0, len(events), 7001))
    assert len(proposals) > 100
