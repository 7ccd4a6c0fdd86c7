"""The fast model equals the plain one, which is the specification, for any configuration and stream."""

from itertools import pairwise
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snn_rpn import preset
from snn_rpn_model.network import Network
from snn_rpn_model.plain import PlainNetwork
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.formats import OUTSIDE
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.soak.configs import draw_build
from snn_rpn_sim.soak.episodes import draw_episode


def compare(config, origin_us, events, kinds, cuts):
    """Gives the proposals and the counters, which both models agree on."""
    plain, expected = PlainNetwork(config, origin_us), []
    for (t, x, y, _), kind in zip(events.tolist(), kinds, strict=True):
        step = plain.flush() if kind == Kind.FLUSH else plain.event(t, x, y)
        expected += [(step.closed_frame, *proposal) for proposal in step.proposals]

    fast, found, flushes = Network(config, origin_us), [], np.flatnonzero(kinds == Kind.FLUSH)
    edges = sorted({0, *cuts, *flushes, *(flushes + 1), len(events)})
    for start, stop in pairwise(edges):
        proposals = fast.flush() if kinds[start] == Kind.FLUSH else fast.feed(events[start:stop])
        found += zip(*(proposals[name].tolist() for name in ("frame", "column", "row", "counts")), strict=True)
    assert found == expected
    assert fast.stats == plain.stats
    return expected, plain.stats


@settings(deadline=None, max_examples=150, derandomize=True)
@given(seed=st.integers(0, 2**32), cuts=st.lists(st.floats(0, 1), max_size=20))
def test_any_configuration_and_stream_in_any_chunks(seed, cuts):
    random = Random(seed)
    while (build := draw_build(random)[0]).width * build.height > 70 * 70:
        pass
    episode = draw_episode(random, build)
    events, kinds = episode.events[-4000:].copy(), episode.kinds[-4000:]
    events["x"][kinds == Kind.TIME] = OUTSIDE
    compare(episode.config, episode.origin_us, events, kinds, [int(cut * len(events)) for cut in cuts])


@pytest.mark.parametrize(
    "options", [{}, {"lateral_weight": 0.3}, {"object_px": 5}, {"object_px": 40}, {"name": "paper"}]
)
def test_a_scene_with_noise_and_hot_pixels(options):
    spec = SceneSpec(width=96, height=72, duration_s=2.5, objects_per_minute=300, noise_hz=2, hot_pixels=60)
    config = preset(options.pop("name", "default"), width=spec.width, height=spec.height, **options)
    events = generate(spec).events
    proposals, _ = compare(config, 0, events, np.zeros(len(events)), range(0, len(events), 7001))
    assert len(proposals) > 100
