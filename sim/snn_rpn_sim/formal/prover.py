"""Runs a proof with the ABC inside Yosys: property-directed reachability for claims, a bounded search for covers."""

import math
import re
from pathlib import Path

from snn_rpn_boards.tools import run_tool
from snn_rpn_sim.formal.properties import Proof, Properties

PATIENCE_S = 600
COVER_CLOCKS = 200

# Yosys starts ABC only to map logic, so it is given a gate to map, with the proof as the script.
_GATE = "module gate(input a, b, output y); assign y = a & b; endmodule"
_READ = """
read_rtlil top.il; hierarchy -top top; delete t:$meminit_v2; select -assert-none t:$meminit*; proc -norom; flatten
memory_collect; memory_map; opt_clean
"""
_PROVE = f"""{_READ}
techmap; dffunmap; formalff -clk2ff; aigmap; opt_clean -purge; write_aiger -zinit top.aig
design -reset; read_verilog gate.v; techmap; abc -script prove.abc
"""


def prove(proof: Proof, folder: Path) -> list[str]:
    """What is wrong, if anything. Claims that pass hold for any number of clocks, or up to their bound."""
    properties = Properties()
    proof(properties)
    claims, covers, bounds = list(properties.claims), list(properties.covers), list(properties.bounds.values())
    # One at a time, since each then needs only a part of the logic.
    engines = [f"&put; scorr -F 2; dc2; {f'bmc3 -F {bound}' if bound else 'pdr'}" for bound in bounds]
    engines += [f"&put; bmc3 -F {COVER_CLOCKS}"] * len(covers)
    searches = (
        f"read_aiger top.aig; &get; &cone -O {n}; &scl; {engine} -T {PATIENCE_S}; "
        f"write_status {n}.status; write_aiger {n}.aig"
        for n, engine in enumerate(engines)
    )
    script = ["write_blif gate.blif", *searches, "read_blif gate.blif; strash; map"]
    folder.mkdir(parents=True, exist_ok=True)
    sources = {"top.il": properties.to_rtlil(), "gate.v": _GATE, "prove.ys": _PROVE, "prove.abc": "\n".join(script)}
    for name, text in sources.items():
        (folder / name).write_text(text + "\n")
    run_tool("yosys", "-q", "prove.ys", folder=folder)

    problems = []
    for n, name in enumerate([*claims, *covers]):
        verdict, clock, *counterexample = (folder / f"{n}.status").read_text().split()
        if n >= len(claims):
            if verdict != "snl_SAT":
                problems.append(f"never happens: {name}")
        elif verdict == "snl_SAT":
            clock = counterexample[2]
            problems.append(f"false on clock {clock}: {name} (see {_write_waves(n, int(clock), folder)})")
        elif not (verdict == "snl_UNSAT" or _is_zero(folder / f"{n}.aig") or int(clock) + 1 >= (bounds[n] or math.inf)):
            problems.append(f"undecided at clock {clock}: {name}")
    return problems


def _is_zero(circuit: Path) -> bool:
    """Whether induction has left only a constant 0, on which the other engines give no verdict."""
    return bool(re.match(rb"aig \d+ \d+ 0 1 0\n0\n", circuit.read_bytes()))


def _write_waves(claim: int, clock: int, folder: Path) -> Path:
    """Finds the counterexample again with Yosys's own solver, which knows the signals' names."""
    search = f"sat -seq {clock + 1} -prove found[{claim}] 0 -prove-skip {clock} -show-public -dump_vcd {claim}.vcd"
    (folder / "trace.ys").write_text(_READ + search + "\n")
    run_tool("yosys", "-q", "trace.ys", folder=folder)
    return folder / f"{claim}.vcd"
