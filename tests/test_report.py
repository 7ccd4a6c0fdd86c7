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


def test_a_sweep_gives_each_combination_what_a_report_of_its_own_would(tmp_path):
    sweeps = ["--sweep", "sensor=64x64,640x480", "--sweep", "stamp_bits=7,9", "--set", "window=12"]
    points = report(*sweeps, "--json", "--plot", tmp_path / "sweep.png")["sweep"]
    assert len({point["memory_bits"] for point in points}) == 4
    assert points[3]["swept"] == {"sensor": "640x480", "stamp_bits": 9}
    alone = report("--sensor", "640x480", "--set", "window=12", "--set", "stamp_bits=9", "--json")
    assert all(points[3][key] == alone[key] for key in ("equation4_bits", "memory_bits", "chips"))
    assert [points[n]["chips"]["icebreaker"]["fits"] for n in (0, 3)] == [["UP5K"], []]
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")


def test_a_sweep_notes_the_combinations_that_are_illegal():
    result = CliRunner().invoke(main, ["report", "--sweep", "window=8,16", "--sweep", "stride=6,12"])
    assert [line.split()[:2] for line in result.stdout.splitlines()[2:]] == [["8", "6"], ["16", "12"]]
    assert result.stderr.count("Left out") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--sweep window", "takes NAME=A,B"),
        ("--sweep windw=8", "no parameter 'windw'; try window"),
        ("--sweep window=8,99", "window = 99 is outside its range"),
        ("--sweep window=8,", "is not a whole number"),
        ("--sweep sensor=240", "is not WIDTHxHEIGHT"),
        ("--sweep sensor=64x64 --sweep width=32", "leave one out"),
        ("--sweep window=8 --boards", "takes no recording"),
        (f"--sweep width={','.join(map(str, range(32, 300)))}", "268 combinations"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_sweep_is_refused(arguments, message):
    result = CliRunner().invoke(main, ["report", *arguments.split()], catch_exceptions=False)
    assert result.exit_code and message in result.stderr and not result.stdout
