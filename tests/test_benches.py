import pytest
from click.testing import CliRunner

from snn_rpn.cli import main
from snn_rpn_sim import runner, simulators
from snn_rpn_sim.coverage import CORNERS

# The bench that must reach a corner case, by its name or else by its block's. The core's takes the rest.
OWNERS = {
    "Timebase": "timebase",
    "Refractory": "refractory",
    "BitRefractory": "bit_refractory",
    "Learner": "learner",
    "Convolution": "convolution",
    "Convolution: potential saturates": "core",
    "Lateral": "lateral",
    "ProposalBuffer": "proposals",
    "Selector": "view",
    "Binner": "view",
}
BENCHES = sorted({case.bench for case in runner.cases()})


@pytest.fixture(params=simulators.PROGRAMS)
def simulator(request):
    if request.param not in simulators.installed():
        pytest.skip(f"needs {simulators.PROGRAMS[request.param]}")
    return request.param


def owner(corner):
    return OWNERS.get(corner) or OWNERS.get(corner.partition(":")[0], "core")


@pytest.mark.parametrize("bench", BENCHES)
def test_bench_passes_and_reaches_its_corner_cases(bench, simulator, tmp_path):
    if bench == "axi" and simulator != "cxxrtl":
        pytest.skip("the tests of export run it there, on the exported Verilog")
    missed = {corner for corner in CORNERS if owner(corner) == bench}
    for case in (case for case in runner.cases() if case.bench == bench):
        outcome = runner.run(case, simulator, tmp_path / case.name)
        assert not outcome.failed, f"{case}\n{outcome.log.read_text()[-3000:]}"
        missed -= outcome.covered
    assert not missed


def test_every_corner_case_has_a_bench():
    assert set(map(owner, CORNERS)) <= set(BENCHES)


def test_waves_are_written(simulator, tmp_path):
    result = CliRunner().invoke(main, ["regress", "records", "--simulator", simulator, "--waves", "-o", str(tmp_path)])
    assert result.exit_code == 0, result.output
    (waves,) = (path for path in tmp_path.rglob("*") if path.suffix in (".vcd", ".fst"))
    assert waves.stat().st_size > 5000
