from dataclasses import replace
from typing import Any

from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.proposals import ProposalBuffer
from snn_rpn_hdl.tokens import Token, proposal_layout
from snn_rpn_sim.blocks import QUICK_POLL, SMALL, scenario_tests
from snn_rpn_sim.coverage import watched
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import PROPOSAL_FIELDS, Step, Trace, pack

CASES = {"trimmed": (replace(SMALL, **QUICK_POLL), watched(ProposalBuffer))}


def _spike(banking: Banking, trace: Trace, step: Step) -> dict[str, Any]:
    marks = {}
    for (column, row), least_count in step.fired.items():
        mark = {"fired": 1, "address": row // 2 * banking.pitch + column // 2, "least_count": least_count}
        marks[banking.parities.index((column % 2, row % 2))] = mark
    return {"first_turn": 1, "cell": trace.windows(step.spike or (0, 0))["cell"], "marks": marks}


async def check(bench: Testbench, trace: Trace, **stop: Any) -> None:
    banking, layout = Banking(bench.config), proposal_layout(bench.config)
    inputs = [
        pack(banking.token, kind=kind, **_spike(banking, trace, step) if step else {})
        for kind, step in trace.tokens("spike")
        if kind != Token.TICK
    ]
    outputs = await bench.transfer({"i": inputs}, ragged=trace.scenario.ragged, **stop)
    if not stop:
        actual = [
            "end" if p.ends_frame else (p.column, p.row, list(p.counts)) for p in map(layout.from_bits, outputs["o"])
        ]
        expected = [item for step in trace.steps if step.closed_frame for item in (*step.proposals, "end")]
        bench.compare(actual, expected, PROPOSAL_FIELDS, bench.arrivals["o"])
        bench.compare_outputs(trace.registers, "restless_frames")


scenario, reset_in_mid_stream = scenario_tests(check, background=True)
