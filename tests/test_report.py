import json
import re

import numpy as np
import pytest
from click.testing import CliRunner

from snn_rpn import preset
from snn_rpn.cli import main
from snn_rpn_model.spec.equations import Activity, equation3_ops_per_event, equation4_bits
from snn_rpn_model.spec.formats import EVENT


def report(*arguments):
    result = CliRunner().invoke(main, ["report", *map(str, arguments)])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def test_the_papers_configuration_gives_the_papers_figures():
    figures = report("--preset", "paper", "--json")
    assert (figures["equation4_bits"], figures["equation3_ops_per_event"]) == (1_387_280, 929)
    assert (figures["M"], figures["N"]) == (15, 20)
    assert 2 * 240 * 180 * 8 < figures["memory_bits"] == sum(figures["memories"].values()) < 1_387_280
    text = report("--preset", "paper")
    assert re.search(rf"total +1,387,280 +{figures['memory_bits']:,}\n", text)
    assert re.search(r"total +929 ", text)


def test_the_equations_follow_the_configuration():
    config = preset("paper", width=100, height=50, window=6, stride=5, frame_ms=10, stamp_bits=9)
    activity = Activity(alpha=0.5, r=11, events_per_s=1000)
    assert list(equation4_bits(config, activity).values()) == [90_000, 90_000, 2 * 20 * 10 * 9, 2 * 11 * 9]
    assert list(equation3_ops_per_event(config, activity).values()) == [5, 0.5 * (24 * 36 + 16), pytest.approx(11)]


def test_the_designs_bits_come_from_its_memories():
    narrow, wide = (report("--preset", "paper", "--set", f"pixel_bits={bits}", "--json") for bits in (8, 9))
    assert wide["memory_bits"] - narrow["memory_bits"] == 240 * 180
    assert wide["equation4_bits"] == narrow["equation4_bits"]


def test_alpha_and_r_are_measured_on_a_recording(tmp_path):
    """Each pixel of one neuron's own corner has four events in a row, in the first of two frames."""
    events = np.zeros(4 * 144 + 4, EVENT)
    events["y"][:-4], events["x"][:-4] = np.divmod(np.arange(4 * 144) // 4, 12)
    events["t"] = np.arange(len(events)) * 20
    events["t"][-4:], events["x"][-4:] = 60_000, 50
    np.savez(tmp_path / "corner.npz", events=events, width=64, height=48)
    figures = report(tmp_path / "corner.npz", "--preset", "paper", "--frame-ms", 50, "--json")
    assert (figures["alpha"], figures["r"], figures["events_per_s"]) == (0.25, 0.5, 5800)
    assert figures["equation3_ops_per_event"] == 5 + 6160 // 4
    assert 5 + 0.25 * 15 < figures["mean_shift"]["ops_per_event"] < 50


def test_a_report_that_lacks_a_figure_is_no_build(tmp_path):
    (tmp_path / "report.json").write_text('{"cells": {}}')
    (tmp_path / "config.toml").write_text("threshold = 6")
    result = CliRunner().invoke(main, ["report", "--build", str(tmp_path)], catch_exceptions=False)
    assert "holds no finished build" in result.stderr
