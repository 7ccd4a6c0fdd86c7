import pytest

from snn_rpn_sim import runner, simulators


@pytest.mark.parametrize("simulator", simulators.PROGRAMS)
@pytest.mark.parametrize("case", runner.cases(), ids=str)
def test_bench(case, simulator, tmp_path):
    if simulator not in simulators.installed():
        pytest.skip(f"{simulator} is not installed")
    outcome = runner.run(case, simulator, tmp_path)
    assert outcome.passed
    assert not outcome.failed, outcome.log.read_text()[-3000:]
