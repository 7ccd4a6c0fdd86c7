from dataclasses import replace
from itertools import pairwise

import eventcv
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from snn_rpn import Detector, detect, preset
from snn_rpn.evaluation import score
from snn_rpn.labels import read_labels
from snn_rpn.paper.experiments import reference_backend
from snn_rpn_model.reference import STATE, Reference, refractory_layer
from snn_rpn_model.refractory import LeakyPixels
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.formats import EVENT
from snn_rpn_model.timebase import Timebase

SMALL = preset("paper", width=36, height=36, dead_time_ms=0, weight=1.5, threshold=5)  # 3×3 neurons
NEURON = {"v_rest": -0.7, "v_reset": -2.0, "resistance": 1.3}


def random_events(count, side, mean_gap_us, seed=0):
    rng = np.random.default_rng(seed)
    events = np.zeros(count, EVENT)
    events["t"] = np.cumsum(1 + rng.exponential(mean_gap_us, count).astype(int))
    events["x"], events["y"] = rng.integers(side, size=(2, count))
    return events


def assert_follows(events, config, advance):
    """Checks the reference at each spike against a layer that keeps one current per neuron."""
    reference = Reference(config, 0, exact=True, **NEURON)
    potential, current = np.full((3, 3), NEURON["v_rest"]), np.zeros((3, 3))
    rows, columns = np.indices((3, 3))
    firings, error = 0, 0
    for index, (before, now) in enumerate(pairwise([0, *events["t"]])):
        potential, current = advance(potential, current, (now - before) / 1000)
        dx, dy = events["x"][index] - 12 * columns, events["y"][index] - 12 * rows
        reached = (dx >= 0) & (dx < 16) & (dy >= 0) & (dy < 16)
        current += config.weight * reached
        for row, column in np.argwhere(reached & (potential >= config.threshold)):
            potential[row, column] = NEURON["v_reset"]
            current += config.lateral_weight * (np.maximum(abs(rows - row), abs(columns - column)) == 1)
            firings += 1
        reference.feed(events[index : index + 1])
        error = max(error, np.abs(reference.layer.potentials["value"] - potential)[reached].max())
    assert reference.stats["convolution_spikes"] == firings > 10
    return error


@pytest.mark.parametrize("changes", [{}, {"tau_m_ms": 10.0}, {"tau_g_ms": 4.0}, {"lateral_weight": 0.5}])
def test_exact_stepping_agrees_with_scipy(changes):
    config = replace(SMALL, **changes)

    def slopes(_, state):
        potential, current = state.reshape(2, 9)
        leak = -(potential - NEURON["v_rest"]) + NEURON["resistance"] * current
        return np.concatenate([leak / config.tau_m_ms, -current / config.tau_g_ms])

    def integrate(potential, current, gap_ms):
        solution = solve_ivp(slopes, (0, gap_ms), np.ravel([potential, current]), "DOP853", rtol=1e-11, atol=1e-12)
        return solution.y[:, -1].reshape(2, 3, 3)

    assert assert_follows(random_events(300, 36, 200), config, integrate) < 1e-8


def test_one_current_per_neuron_agrees_with_one_per_synapse():
    def closed_form(potential, current, gap_ms):
        leak, fade = np.exp(-gap_ms / 5), np.exp(-gap_ms / 10)
        drive = NEURON["resistance"] * current * 10 / (10 - 5) * (fade - leak)
        return NEURON["v_rest"] + (potential - NEURON["v_rest"]) * leak + drive, current * fade

    config = replace(SMALL, tau_m_ms=5, tau_g_ms=10)
    assert assert_follows(random_events(2000, 36, 200), config, closed_form) < 1e-12


def test_euler_steps_by_hand():
    reference = Reference(replace(SMALL, tau_m_ms=5, tau_g_ms=10, weight=1), 0, **NEURON)
    expected = -0.7 + 1 / 5 * 1.3  # 1 ms at a current of 1
    expected += 2 / 5 * (-(expected + 0.7) + 1.3 * (1 + 0.8))  # 2 ms on, the first conductance has lost a fifth
    reference.feed(np.array([(1000, 0, 0, 0), (3000, 1, 0, 0)], EVENT))
    assert reference.layer.potentials["value"][0, 0] == pytest.approx(expected)
    reference.feed(np.array([(10**9, 2, 0, 0)], EVENT))  # a long gap must not overshoot
    assert reference.layer.potentials["value"][0, 0] == pytest.approx(-0.7 + 1.3)


def kept_by_eventcv(events, dead_us):
    stream = eventcv.from_numpy(np.stack([events[key] for key in "xytp"], 1), sensor_size=(36, 36), time_unit="us")
    return stream.refractory_filter(dead_us, refresh="kept").numpy()


def test_the_refractory_layer_agrees_with_eventcv():
    events = random_events(100_000, 36, 10)
    fired = refractory_layer(events["t"], events["x"], events["y"], np.zeros((36, 36), STATE), 1.0, 1.0, 40_000.0, True)
    kept = kept_by_eventcv(events, 40_000)
    assert 0.1 < fired.mean() < 0.5
    assert np.array_equal(kept[:, :3], np.stack([events[key][fired] for key in "xyt"], 1))


@pytest.mark.parametrize("pixel_bits", [4, 8])
def test_the_golden_refractory_layer_agrees_with_eventcv_on_whole_ticks(pixel_bits):
    config = replace(SMALL, dead_time_ms=39 * 1.024, pixel_bits=pixel_bits)
    events = random_events(100_000, 36, 10)
    spikes = LeakyPixels(config).feed(Timebase(config, 0).feed(events))
    events["t"] -= events["t"] % 1024
    assert np.array_equal(kept_by_eventcv(events, 39 * 1024)[:, :2], np.stack([spikes.x, spikes.y], 1))


def test_a_pixel_integrates_and_leaks():
    t_us, origin = np.array([0, 1000, 2000, 10_000, 20_000, 200_000, 201_000]), np.zeros(7, np.uint16)
    fired = refractory_layer(t_us, origin, origin, np.zeros((1, 1), STATE), 20_000.0, 1.8, 15_000.0, True)
    assert fired.tolist() == [False, True, False, False, False, False, True]


def test_chunks_have_no_effect_and_quiet_frames_close():
    events, config = generate(SceneSpec(duration_s=0.5, objects_per_minute=240)).events, preset()
    whole = detect(events, config, reference_backend(exact=True))
    detector = Detector(config, reference_backend(exact=True))
    parts = [detector.feed(chunk) for chunk in np.array_split(events, 37)]
    assert len(whole) > 10
    assert np.array_equal(np.concatenate([*parts, detector.advance(600_000)]), whole)


@pytest.mark.parametrize("name", ["paper", "default"])
@pytest.mark.parametrize(
    ("clip", "frame_ms", "ignore_above"), [("road-inbound", 40, 70), ("highway-a", 66, 80), ("walkers-a", 100, 0)]
)
def test_integers_cost_under_a_hundredth_of_f1(shared, load_clip, name, clip, frame_ms, ignore_above):
    events, sensor = load_clip(clip)
    labels = read_labels(shared / f"data/labelled/{clip}.gt.txt")
    # The reference has neither a background nor a swept dead time.
    config = preset(
        name,
        frame_ms=frame_ms,
        deviations=0,
        pixel_bits=8,
        **{"threshold": 5.2, "dead_time_ms": 40} if name == "default" else {},
        **sensor,
    )
    golden, exact = (
        score(detect(events, config, backend), labels, 0.5, ignore_above=ignore_above).f1
        for backend in ("model", reference_backend(exact=True))
    )
    assert exact > 0.1
    assert golden == pytest.approx(exact, abs=0.01)
