"""Finds the cocotb benches and runs them.

A bench is a module of `benches` with cocotb tests and `CASES`, which maps a name to a configuration and a function
that makes the design from it.
"""

import json
import pkgutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from amaranth import Const, Fragment, Value
from amaranth.lib.wiring import In

from snn_rpn_boards.netlist import to_rtlil
from snn_rpn_model.spec.config import Config
from snn_rpn_sim import benches, coverage, simulators
from snn_rpn_sim.testbench import COVERAGE_FILE, SETUP_VARIABLE


@dataclass(frozen=True)
class Case:
    bench: str
    name: str
    config: Config
    design: Callable[[Config], Any]

    def __str__(self) -> str:
        return f"{self.bench}/{self.name}"


@dataclass(frozen=True)
class Outcome:
    passed: list[str]
    failed: dict[str, str]  # why, by test
    log: Path
    covered: set[str]  # the corner cases that happened, if the design is `watched`


def cases() -> list[Case]:
    modules = (import_module(f"{benches.__name__}.{found.name}") for found in pkgutil.iter_modules(benches.__path__))
    return [
        Case(module.__name__.rpartition(".")[2], name, *case)
        for module in modules
        for name, case in getattr(module, "CASES", {}).items()
    ]


def run(case: Case, simulator: str, folder: Path, seed: int = 0, waves: bool = False) -> Outcome:
    """Leaves the log, and the waves if asked for, in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    design = case.design(case.config)
    simulation = simulators.prepare(simulator, to_rtlil(design), folder, waves)
    return _run_bench(case, design, simulation, folder, seed)


def run_built(case: Case, simulation: simulators.Simulation, folder: Path, only: str | None = None) -> Outcome:
    """On a netlist or an export with the ports of the case's design. `only` is a regular expression for the tests."""
    design = case.design(case.config)
    Fragment.get(design, None)  # only its ports are wanted, but Amaranth warns of a design that is never elaborated
    return _run_bench(case, design, simulation, folder, only=only)


def _run_bench(
    case: Case, design: Any, simulation: simulators.Simulation, folder: Path, seed: int = 0, only: str | None = None
) -> Outcome:
    inputs = {
        "__".join(map(str, path)): Const(Value.cast(port).init, len(Value.cast(port))).value
        for path, member, port in design.signature.flatten(design)
        if member.flow == In
    }
    setup = json.dumps({"config": asdict(case.config), "inputs": inputs, "seed": seed})
    results, log = folder.resolve() / "results.xml", folder / "simulation.log"
    for stale in (results, folder / COVERAGE_FILE):
        stale.unlink(missing_ok=True)
    variables = {
        SETUP_VARIABLE: setup,
        "COCOTB_TEST_MODULES": f"{benches.__name__}.{case.bench}",
        "COCOTB_RESULTS_FILE": str(results),
        "COCOTB_RESOLVE_X": "ones",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
    }
    if only:
        variables["COCOTB_TEST_FILTER"] = only
    simulation.run(variables, folder, log)
    return _outcome(results, log)


def _outcome(results: Path, log: Path) -> Outcome:
    covered = log.with_name(COVERAGE_FILE)
    outcome = Outcome([], {}, log, coverage.names(covered.read_text()) if covered.exists() else set())
    for test in ElementTree.parse(results).iter("testcase") if results.exists() else ():
        faults = [child for child in test if child.tag in ("failure", "error")]
        if faults:
            outcome.failed[test.attrib["name"]] = faults[0].get("message") or "see the log"
        elif test.find("skipped") is None:
            outcome.passed.append(test.attrib["name"])
    if not outcome.passed and not outcome.failed:
        outcome.failed["simulator"] = "no test ran"
    return outcome
