import pytest

from snn_rpn_sim.formal import PROOFS, prove


@pytest.mark.parametrize("name", PROOFS)
def test_proof(name, tmp_path):
    assert prove(PROOFS[name], tmp_path) == []


def test_a_cover_that_the_assumptions_rule_out_is_reported(tmp_path):
    def vacuous(p):
        flag = p.any()
        p.assume(~flag)
        p.claim("it was low", ~p.was(flag))
        p.cover("it was high", p.was(flag))
        p.cover("a constant is not 0", p.was(p.constant(2) == 3))

    assert prove(vacuous, tmp_path) == ["never happens: it was high"]
