"""Keeps faults.py in step with the HDL. Planting all its faults is too slow for every run."""

import pytest

from faults import FAULTS, HDL, catch, main
from snn_rpn_sim import formal, runner


@pytest.mark.parametrize("fault", FAULTS, ids=str)
def test_fault_has_one_place_in_the_source(fault):
    assert (HDL / fault.file).read_text(encoding="utf-8").count(fault.right) == 1


def test_checks_exist_and_every_proof_has_a_fault():
    assert {fault.check for fault in FAULTS} - set(map(str, runner.cases())) == set(formal.PROOFS)


def test_a_fault_is_caught_and_a_harmless_change_is_not():
    fault = next(fault for fault in FAULTS if fault.check == "skid-buffer")
    assert catch(fault).startswith("false on clock")
    assert not catch(fault._replace(wrong=fault.right))


def test_words_that_choose_no_fault_are_no_success():
    assert main(["forwarding.v"]) == "no fault matches forwarding.v"
