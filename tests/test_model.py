"""The event-driven layers on inputs small enough to work out by hand, and on any chunking."""

import numpy as np
import pytest

from snn_rpn import Config, detect, preset
from snn_rpn_model.clustering import run_frames
from snn_rpn_model.convolution import Convolution
from snn_rpn_model.network import Network
from snn_rpn_model.pipeline import BLOCK_EVENTS, run_stages
from snn_rpn_model.proposals import _accumulate
from snn_rpn_model.refractory import EPOCH_TICKS, BitPixels, LeakyPixels
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.formats import EVENT
from snn_rpn_model.timebase import Timebase
from snn_rpn_model.windows import Windows

TICK = 1024


def events_at(*items):
    """From (tick, x, y)."""
    return np.array([(tick * TICK, x, y, 0) for tick, x, y in items], EVENT)


def listed(spikes):
    ticks = np.repeat(spikes.runs["tick"], (spikes.runs["stop"] - spikes.runs["start"]).astype(int))
    return list(zip(ticks.tolist(), spikes.x.tolist(), spikes.y.tolist(), strict=True))


def through(layer, config, *items):
    events = Timebase(config, 0).feed(events_at(*items))
    return listed(layer(config).feed(Windows(config).feed(events) if layer is Convolution else events))


def test_the_dead_time_runs_from_the_spike_and_not_from_later_events():
    config = Config(dead_time_ms=10.24, pixel_bits=8)
    assert through(LeakyPixels, config, *((tick, 5, 6) for tick in range(25))) == [(0, 5, 6), (10, 5, 6), (20, 5, 6)]


@pytest.mark.parametrize("start", [EPOCH_TICKS - 3, EPOCH_TICKS, 2**16 - 3, 2**40])
def test_the_dead_time_holds_however_long_the_stream(start):
    ticks = [0, *range(start, start + 11), start + 2**16]
    awake = [(tick, 0, 0) for tick in range(0, min(start, 2**16), 100)]  # so that the layer's time does not stand still
    items = sorted([*awake, *((tick, 5, 6) for tick in ticks)])
    fired = through(LeakyPixels, Config(dead_time_ms=10.24, pixel_bits=8), *items)
    assert [tick for tick, x, _ in fired if x] == [0, start, start + 10, start + 2**16]


def test_a_busy_pixel_of_one_bit_fires_once_in_a_dead_time_and_neighbouring_rows_take_turns():
    items = [(tick, 5, y) for tick in range(100) for y in range(8)]
    fired = through(BitPixels, Config(dead_time_ms=16 * 1.024), *items)
    ticks_by_row = [[tick for tick, _, y in fired if y == row][1:] for row in range(8)]
    assert all(set(np.diff(ticks)) == {16} for ticks in ticks_by_row)
    phases = sorted(ticks[0] % 16 for ticks in ticks_by_row)
    assert max(np.diff([*phases, phases[0] + 16])) <= 3


def test_events_outside_the_sensor_leave_the_others_in_their_ticks():
    items = [(0, 240, 0), (0, 239, 179), (1, 0, 180), (2, 256, 1), (2, 0, 0), (3, 65535, 65535)]
    assert listed(Timebase(Config(), 0).feed(events_at(*items))) == [(0, 239, 179), (2, 0, 0)]


def test_a_pixels_potential_leaks():
    config = Config(pixel_bits=8, pixel_threshold=1.5, pixel_tau_ms=10, dead_time_ms=0)
    # After 5 ticks 0.60 of the first event is left, and after 9 ticks 0.40.
    assert through(LeakyPixels, config, (0, 1, 1), (0, 2, 2), (5, 1, 1), (9, 2, 2)) == [(5, 1, 1)]


@pytest.mark.parametrize(
    ("pixel", "neurons"),
    [((0, 0), [(0, 0)]), ((8, 8), [(1, 1)]), ((7, 8), [(0, 1), (1, 1)]), ((6, 7), [(0, 0), (1, 0), (0, 1), (1, 1)])],
)
def test_a_spike_reaches_the_windows_that_hold_it(pixel, neurons):
    fired = through(Convolution, Config(deviations=0, threshold=0.1), (0, *pixel), (2, *pixel))
    assert fired == [(2, *neuron) for neuron in neurons]


def test_lateral_excitation_helps_a_neighbour_fire_but_cannot_fire_it():
    items = [(0, 9, 9)] * 9 + [(2, 9, 9), (5, 15, 9), (5, 27, 9)]
    assert through(Convolution, Config(deviations=0, threshold=1), *items) == [(2, 1, 1)]
    assert through(Convolution, Config(deviations=0, threshold=1, lateral_weight=4), *items) == [(2, 1, 1), (5, 2, 1)]


@pytest.mark.parametrize("lateral_weight", [0, 0.5])
@pytest.mark.parametrize("name", ["default", "paper"])
def test_chunks_make_no_difference(name, lateral_weight):
    config = preset(name, lateral_weight=lateral_weight)
    events = generate(SceneSpec(duration_s=3, objects_per_minute=400)).events
    assert len(events) > 2 * BLOCK_EVENTS  # so that the whole takes two threads

    def run(cuts):
        network = Network(config, 0)
        return np.concatenate([*map(network.feed, np.split(events, cuts)), network.flush()])

    whole = run([])
    assert len(whole) > 100
    for cuts in (np.arange(40_000, 42_000), np.arange(0, len(events), 997), [5, 5, 70_000]):
        assert np.array_equal(run(cuts), whole)


@pytest.mark.parametrize("failing_block", range(4))
@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_stage_that_fails_on_either_thread_ends_the_run_there(failing_block, error):
    events = np.zeros(4 * BLOCK_EVENTS, EVENT)
    events["t"] = np.arange(len(events)) // BLOCK_EVENTS
    finished = []

    def check(block):
        if block["t"][0] == failing_block:
            raise error
        return block

    def finish(block):
        finished.append(block["t"][0])
        return block

    with pytest.raises(error):
        run_stages(iter(np.split(events, 4)), [check, finish])
    assert finished == list(range(failing_block))


def test_kernels_are_not_compiled_for_each_record_type():
    """Numba's cache can confuse such versions when different processes made them."""
    events = generate(SceneSpec(duration_s=0.5, objects_per_minute=400)).events
    for bin_px in (1, 2):
        assert len(detect(events, preset(bin_px=bin_px)))
    for kernel in (_accumulate, run_frames):
        assert kernel.signatures and not any("Record(frame" in str(types) for types in kernel.signatures)
