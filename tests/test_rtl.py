"""The compiled RTL on whole recordings, and the figures that the docs promise for it."""

import json
import shutil
from importlib.resources import files

import numpy as np
import pytest
from amaranth.sim import Simulator
from click.testing import CliRunner

from snn_rpn import preset
from snn_rpn.cli import main
from snn_rpn_hdl.core import Core
from snn_rpn_hdl.memories import memory_bits
from snn_rpn_hdl.restlessness import Restlessness
from snn_rpn_model.network import Network
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.alarms import ALARM_BITS
from snn_rpn_model.spec.formats import EVENT
from snn_rpn_model.spec.words import MAX_STEP_US
from snn_rpn_sim import compiled
from snn_rpn_sim.compiled import CompiledCore
from snn_rpn_sim.rates import STREAMS, events_per_clock, hard_stream

EQUATION_4_BITS = 1_387_280


@pytest.mark.parametrize(("name", "share"), [("paper", 0.55), ("default", 0.125)])
def test_memory_against_equation_4(name, share):
    config = preset(name)
    pixel_bits = config.width * config.height * (config.pixel_bits + config.stamp_bits if config.pixel_bits else 1)
    assert pixel_bits < sum(memory_bits(Core(config)).values()) <= share * EQUATION_4_BITS


@pytest.mark.parametrize("name", ["default", "paper"])
def test_one_event_a_clock(name):
    for stream in STREAMS:
        assert 0.98 <= events_per_clock(*hard_stream(preset(name, frame_ms=10), stream, 12_000)) < 1


def test_one_event_a_clock_with_the_default_dead_time():
    config = preset(frame_ms=10)
    _, events = hard_stream(config, "random pixels", 12_000)
    assert 0.98 <= events_per_clock(config, events) < 1


def test_a_gap_of_days_costs_one_sweep():
    config = preset()
    events = generate(SceneSpec(duration_s=0.6, objects_per_minute=400)).events
    cycles = []
    for gap_us in (0, 3 * 86_400 * 10**6):
        events["t"][len(events) // 2 :] += gap_us
        rtl, model = CompiledCore(config, 0), Network(config, 0)
        ours, expected = (
            np.concatenate([core.feed(events), core.advance(events["t"][-1] + 10**5), core.flush()])
            for core in (rtl, model)
        )
        assert len(expected) and np.array_equal(ours, expected)
        cycles.append(rtl.stats["cycles"])
    # A sweep is a clock per pixel and a drain per tick. Each time word that bridges the gap closes an empty frame.
    sweep = config.width * config.height + 32 * config.horizon_ticks
    assert cycles[1] - cycles[0] < sweep + 100 * gap_us / MAX_STEP_US


def test_frame_numbers_use_all_their_bits_and_wrap():
    config = preset(frame_ms=1, dead_time_ms=0, weight=8)
    frames = [0, *(2**bit + odd for bit in range(12, 33) for odd in (-1000, 2**bit // 3))]
    events = np.zeros(8 * len(frames), EVENT)
    events["t"] = (np.array(frames)[:, None] * 1000 + np.arange(8) * 700).ravel()
    rtl, model = CompiledCore(config, 0), Network(config, 0)
    ours, expected = (np.concatenate([core.feed(events), core.flush()]) for core in (rtl, model))
    assert expected["frame"].max() > 2**32 and np.array_equal(ours, expected)


@pytest.mark.parametrize("first", [0, 2**ALARM_BITS - 1, *(2**bit - 1 for bit in range(1, ALARM_BITS))])
def test_restless_frames_carries_into_every_bit(first):
    config = preset(width=32, height=32)
    watcher = Restlessness(config)

    async def bench(sim):
        sim.set(watcher.restless_frames, first)
        sim.set(watcher.valid, 1)
        sim.set(watcher.fired, 1)
        await sim.tick().repeat(config.neurons + 2)
        assert sim.get(watcher.restless_frames) == (first + 1) % 2**ALARM_BITS

    simulator = Simulator(watcher)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.parametrize(
    ("clip", "options"),
    [
        ("labelled/road-inbound.npz", ["--frame-ms", "40"]),
        ("formats/car_atis.npz", ["--preset", "paper", "--set", "lateral_weight=0.5"]),
    ],
)
def test_detect_gives_the_same_file_on_both_back_ends(shared, tmp_path, clip, options):
    for backend in ("model", "rtl"):
        outputs = ["-o", str(tmp_path / f"{backend}.csv"), "--stats", str(tmp_path / f"{backend}.json")]
        result = CliRunner().invoke(
            main, ["detect", str(shared / "data" / clip), "--backend", backend, *outputs, *options]
        )
        assert result.exit_code == 0, result.output
    assert (tmp_path / "model.csv").read_text().count("\n") > 50
    assert (tmp_path / "rtl.csv").read_text() == (tmp_path / "model.csv").read_text()
    stats = json.loads((tmp_path / "rtl.json").read_text())
    assert stats["cycles"] > stats["events"] > 0


@pytest.mark.parametrize("source", ["core.py", "link/uart.py"])
def test_the_cache_sees_a_change_in_any_folder_of_the_hdl(source, tmp_path, monkeypatch):
    hdl = shutil.copytree(str(files("snn_rpn_hdl")), tmp_path / "hdl")
    monkeypatch.setenv("SNN_RPN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(compiled, "files", lambda package: hdl if package == "snn_rpn_hdl" else files(package))
    monkeypatch.setattr(compiled, "Core", lambda config, fabric: None)
    monkeypatch.setattr(compiled, "compile_core", lambda core, folder: None)
    config = preset("default")
    before = compiled._cached_build(config)
    assert compiled._cached_build(config) == before
    with (hdl / source).open("a") as file:
        file.write("CHANGED = True\n")
    assert compiled._cached_build(config) != before
