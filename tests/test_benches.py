import pytest
from click.testing import CliRunner

from snn_rpn.cli import main
from snn_rpn_sim import runner, simulators
from snn_rpn_sim.coverage import CORNERS

# The bench that must reach a corner case, by its name or else by its block's. The core's takes the rest.
OWNERS = {
    "Timebase": "timebase",
    "Refractory": "refractory",
    "Convolution": "convolution",
    "Convolution: potential saturates": "core",
    "Lateral": "lateral",
    "ProposalBuffer": "proposals",
}
BENCHES = sorted({case.bench for case in runner.cases()})


def owner(corner):
    return OWNERS.get(corner) or OWNERS.get(corner.partition(":")[0], "core")


@pytest.mark.parametrize("simulator", simulators.PROGRAMS)
@pytest.mark.parametrize("bench", BENCHES)
def test_bench_passes_and_reaches_its_corner_cases(bench, simulator, tmp_path):
    if simulator not in simulators.installed():
        pytest.skip(f"needs {simulators.PROGRAMS[simulator]}")
    missed = {corner for corner in CORNERS if owner(corner) == bench}
    for case in (case for case in runner.cases() if case.bench == bench):
        outcome = runner.run(case, simulator, tmp_path / case.name)
        assert not outcome.failed, f"{case}\n{outcome.log.read_text()[-3000:]}"
        missed -= outcome.covered
    assert not missed


def test_every_corner_case_has_a_bench():
    assert set(map(owner, CORNERS)) <= set(BENCHES)


def test_a_verilator_that_is_too_old_is_not_called_missing(tmp_path, monkeypatch):
    (tmp_path / "verilator").write_text("#!/bin/sh\necho Verilator 5.006 2023-01-22\n")
    (tmp_path / "verilator").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    result = CliRunner().invoke(main, ["regress", "--simulator", "verilator"])
    assert result.exit_code == 1 and "5.036 or later" in result.stderr
