import re
from collections import Counter
from itertools import product
from random import Random

import pytest
from click.testing import CliRunner
from joblib import parallel_config

from snn_rpn.cli import main
from snn_rpn_model.network import Network
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.soak.configs import FABRICS, draw_build
from snn_rpn_sim.soak.episodes import draw_episode
from snn_rpn_sim.soak.trial import run_trial

CHEAP_SEED = 25


# Each fabric, with one lane and with many. The layer of seed 33 is one neuron wide.
@pytest.mark.parametrize("seed", [21, 22, 33, 24])
def test_random_core_matches_the_model(seed, tmp_path, monkeypatch):
    monkeypatch.setenv("SNN_RPN_CACHE", str(tmp_path))
    trial = run_trial(seed, events=200_000)
    assert not trial.failure, trial.shape
    assert trial.totals["proposals"] > 500
    assert not list(tmp_path.iterdir())


def test_builds_reach_both_ends_of_every_range():
    builds, fabrics, lanes = zip(*(draw_build(Random(seed)) for seed in range(200)), strict=True)
    ends = {"width": (32, 2048), "height": (32, 2048), "window": (2, 64), "tick_us": (16, 16384)}
    ends |= {"stamp_bits": (4, 10), "pixel_bits": (0, 12), "engines": (1, 4), "lateral": (False, True)}
    for name, expected in ends.items():
        values = [getattr(build, name) for build in builds]
        assert (min(values), max(values)) == expected, name
    assert set(zip(fabrics, lanes, strict=True)) == set(product(FABRICS, (1, 32)))


def test_episodes_reach_settled_habits_saturation_and_restless_frames():
    episodes, reached = 0, Counter()
    for random in map(Random, range(200)):
        build, *_ = draw_build(random)
        if build.adapts and build.width * build.height <= 70 * 70:
            episode, episodes = draw_episode(random, build), episodes + 1
            network = Network(episode.config, episode.origin_us)
            network.feed(episode.events[episode.kinds == Kind.EVENT])
            counts = network.stats | {"settled": network.settled_neurons, "background": network.background}
            reached.update(name for name, count in counts.items() if count)
    for name, share in {"convolution_spikes": 0.6, "background": 0.25, "settled": 0.25}.items():
        assert reached[name] >= share * episodes, name
    assert min(reached["saturated_frames"], reached["restless_frames"]) >= 0.08 * episodes


def test_a_mismatch_names_its_seed_and_item_and_leaves_waves(tmp_path, monkeypatch):
    feed = Network.feed
    monkeypatch.setattr(Network, "feed", lambda network, events: feed(network, events)[1:])
    with parallel_config(backend="sequential"):
        arguments = ["regress", "--random", "1", "--seed", str(CHEAP_SEED), "--waves", "-o", str(tmp_path)]
        result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 1
    assert f"FAIL  seed {CHEAP_SEED}: width=" in result.stdout
    clock = re.search(
        r"clock (\d+): in frame \d+, on clock \d+, item 0 .*is column \d+, row \d+.* the model gives", result.stdout
    )
    waves = (tmp_path / f"random/{CHEAP_SEED}.vcd").read_text()
    assert "$scope module convolution" in waves
    assert re.findall(r"^#(\d+)", waves, re.MULTILINE)[-1] == str(int(clock[1]) - 1)


def test_a_core_that_does_not_build_fails_only_its_seed(monkeypatch):
    monkeypatch.setattr("snn_rpn_sim.soak.trial.Core", lambda *_, **__: 1 / 0)
    with parallel_config(backend="sequential"):
        result = CliRunner().invoke(main, ["regress", "--random", "2"])
    assert result.exit_code == 1
    assert result.stdout.count("ZeroDivisionError") == 2
    assert result.stdout.endswith("0 passed, 2 failed\n")


@pytest.mark.parametrize("arguments", [["--random", "1", "core"], ["--events", "5"], ["no-such-bench"]])
def test_a_mistake_gets_one_line(arguments):
    result = CliRunner().invoke(main, ["regress", *arguments])
    assert result.exit_code != 0
    assert len(result.stderr.splitlines()) == 1
