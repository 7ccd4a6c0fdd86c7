"""Keeps faults.py in step with the HDL. Catching all its faults is too slow for every run."""

import ast
import gc
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import faults
import snn_rpn_hdl
from faults import CASES, FAULTS, Fault, catch, main, places_changed
from mutations import Attribute, StaleTarget, boundary, gives, reads, stuck
from snn_rpn_sim import formal

MIRRORS = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE, ast.Eq: ast.Eq, ast.NotEq: ast.NotEq}


@pytest.mark.parametrize("fault", FAULTS, ids=str)
def test_fault_fits_the_design(fault):
    assert places_changed(fault)


def test_checks_exist_and_every_proof_has_a_fault():
    assert {fault.check for fault in FAULTS} - set(CASES) == set(formal.PROOFS)


@pytest.mark.parametrize(
    ("target", "mutation", "message"),
    [
        ("Skid.held", stuck(0), "uses no class or function Skid "),
        ("SkidBuffer.kept", stuck(0), "SkidBuffer has no signal or expression kept"),
        ("SkidBuffer.held, o.last", stuck(0), "SkidBuffer has no signal or expression o.last"),
        ("SkidBuffer.held", reads("full", 0), "SkidBuffer has no signal or expression full"),
        ("SkidBuffer.held", reads("o.ready", 0), "nothing that drives SkidBuffer.held fits"),
        ("SkidBuffer.held, i.ready", reads("i.payload", 0), "nothing that drives SkidBuffer.i.ready fits"),
        ("SkidBuffer.held", boundary("empty"), "nothing that drives SkidBuffer.held fits"),
        ("SkidBuffer.depth", Attribute(abs), "SkidBuffer has no attribute depth"),
    ],
)
@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
def test_a_stale_row_says_what_is_missing(target, mutation, message):
    with pytest.raises(StaleTarget, match=message):
        places_changed(Fault("stale", target, mutation, "skid-buffer"))
    gc.collect()  # the half-built design warns here, not in a later test


@pytest.mark.parametrize("check", ["skid-buffer", "records/three-words"])
def test_a_fault_is_caught_and_a_harmless_change_is_not(check):
    if check in CASES and not shutil.which("iverilog"):
        pytest.skip("needs Icarus Verilog")
    fault = next(fault for fault in FAULTS if fault.check == check)
    objection = catch(fault)
    assert objection and (check in CASES or objection.startswith("false on clock"))
    assert not catch(fault._replace(mutation=gives(lambda value: value)))


def test_words_that_choose_no_fault_are_no_success():
    assert main(["forwarding.v"]) == "no fault matches forwarding.v"


class _Rewording(ast.NodeTransformer):
    """Turns operands round, moves assigned values to lines of their own, and renames the locals that no row names."""

    def __init__(self):
        self._in_rows = set(re.findall(r"\w+", Path(faults.__file__).read_text(encoding="utf-8")))

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if isinstance(node.op, ast.BitAnd | ast.BitOr | ast.BitXor):
            node.left, node.right = node.right, node.left
        return node

    def visit_Compare(self, node):
        self.generic_visit(node)
        if len(node.ops) > 1 or type(node.ops[0]) not in MIRRORS:
            return node
        return ast.Compare(node.comparators[0], [MIRRORS[type(node.ops[0])]()], [node.left])

    def visit_AugAssign(self, node):
        self.generic_visit(node)
        lines = []
        for call in node.value.elts if isinstance(node.value, ast.List) else [node.value]:
            if isinstance(call, ast.Call) and getattr(call.func, "attr", None) == "eq":
                name = f"part{len(lines)}"
                lines += ast.parse(f"{name} = {ast.unparse(call.args[0])}").body
                call.args = [ast.Name(name)]
        return [*lines, node]

    def visit_FunctionDef(self, node):
        names = [name for name in ast.walk(node) if isinstance(name, ast.Name)]
        arguments = {argument.arg for argument in ast.walk(node) if isinstance(argument, ast.arg)}
        unrelated = {name.id for name in names if isinstance(name.ctx, ast.Store)} - arguments - self._in_rows
        for name in names:
            if name.id in unrelated:
                name.id += "_renamed"
        return self.generic_visit(node)


def test_every_fault_fits_a_reworded_copy_in_as_many_places(tmp_path):
    copy = shutil.copytree(Path(snn_rpn_hdl.__file__).parent, tmp_path / "snn_rpn_hdl")
    for source in copy.rglob("*.py"):
        source.write_text(ast.unparse(_Rewording().visit(ast.parse(source.read_bytes()))), encoding="utf-8")
    reworded = (copy / "timebase.py").read_text(encoding="utf-8")
    assert "_renamed" in reworded and "part0 = " in reworded

    program = (
        "import faults, json, snn_rpn_hdl;"
        "print(json.dumps([snn_rpn_hdl.__file__, {str(f): faults.places_changed(f) for f in faults.FAULTS}]))"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    imported, places = json.loads(subprocess.check_output([sys.executable, "-c", program], env=environment))
    assert Path(imported).parent == copy
    assert places == {str(fault): places_changed(fault) for fault in FAULTS}
