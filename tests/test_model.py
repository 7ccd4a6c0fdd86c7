"""The event-driven layers on inputs small enough to work out by hand, and on any chunking."""

import numpy as np
import pytest

from snn_rpn import Config, detect, preset
from snn_rpn_model.clustering.groups import find_groups
from snn_rpn_model.convolution import Convolution
from snn_rpn_model.network import BLOCK_EVENTS, PIPELINE_BLOCKS, Network
from snn_rpn_model.proposals import _accumulate
from snn_rpn_model.refractory import Refractory
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.formats import EVENT
from snn_rpn_model.timebase import Timebase

TICK = 1024


def events_at(*items):
    """From (tick, x, y)."""
    return np.array([(tick * TICK, x, y, 0) for tick, x, y in items], EVENT)


def listed(spikes):
    ticks = np.repeat(spikes.runs["tick"], spikes.runs["stop"] - spikes.runs["start"])
    return list(zip(ticks.tolist(), spikes.x.tolist(), spikes.y.tolist(), strict=True))


def through(layer, config, *items):
    return listed(layer(config).feed(Timebase(config, 0).feed(events_at(*items))))


def test_the_dead_time_runs_from_the_spike_and_not_from_later_events():
    config = Config(dead_time_ms=10.24)
    assert through(Refractory, config, *((tick, 5, 6) for tick in range(25))) == [(0, 5, 6), (10, 5, 6), (20, 5, 6)]


def test_a_pixels_potential_leaks():
    config = Config(pixel_bits=8, pixel_threshold=1.5, pixel_tau_ms=10, dead_time_ms=0)
    # After 5 ticks 0.60 of the first event is left, and after 9 ticks 0.40.
    assert through(Refractory, config, (0, 1, 1), (0, 2, 2), (5, 1, 1), (9, 2, 2)) == [(5, 1, 1)]


@pytest.mark.parametrize(
    ("pixel", "neurons"),
    [((0, 0), [(0, 0)]), ((8, 8), [(1, 1)]), ((7, 8), [(0, 1), (1, 1)]), ((6, 7), [(0, 0), (1, 0), (0, 1), (1, 1)])],
)
def test_a_spike_reaches_the_windows_that_hold_it(pixel, neurons):
    fired = through(Convolution, Config(threshold=0.1), (0, *pixel), (2, *pixel))
    assert fired == [(2, *neuron) for neuron in neurons]


def test_lateral_excitation_helps_a_neighbour_fire_but_cannot_fire_it():
    items = [(0, 9, 9)] * 9 + [(2, 9, 9), (5, 15, 9), (5, 27, 9)]
    assert through(Convolution, Config(threshold=1), *items) == [(2, 1, 1)]
    assert through(Convolution, Config(threshold=1, lateral_weight=4), *items) == [(2, 1, 1), (5, 2, 1)]


@pytest.mark.parametrize("lateral_weight", [0, 0.5])
@pytest.mark.parametrize("name", ["default", "paper"])
def test_chunks_make_no_difference(name, lateral_weight):
    config = preset(name, lateral_weight=lateral_weight)
    events = generate(SceneSpec(duration_s=3, objects_per_minute=400)).events
    assert len(events) > PIPELINE_BLOCKS * BLOCK_EVENTS  # so that the whole takes two threads

    def run(cuts):
        network = Network(config, 0)
        return np.concatenate([*map(network.feed, np.split(events, cuts)), network.flush()])

    whole = run([])
    assert len(whole) > 100
    for cuts in (np.arange(40_000, 42_000), np.arange(0, len(events), 997), [5, 5, 70_000]):
        assert np.array_equal(run(cuts), whole)


def test_kernels_are_not_compiled_for_each_record_type():
    """Numba's cache can confuse such versions when different processes made them."""
    events = generate(SceneSpec(duration_s=0.5, objects_per_minute=400)).events
    for bin_px in (1, 2):
        assert len(detect(events, preset(bin_px=bin_px)))
    for kernel in (_accumulate, find_groups):
        assert kernel.signatures and not any("Record(frame" in str(types) for types in kernel.signatures)
