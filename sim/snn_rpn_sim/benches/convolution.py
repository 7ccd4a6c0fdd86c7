from dataclasses import replace
from typing import Any

from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.convolution import Convolution
from snn_rpn_hdl.tokens import Token, cell_layout, window_token
from snn_rpn_sim.blocks import ODD, SMALL, scenario_tests
from snn_rpn_sim.coverage import watched
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import Trace, pack

CASES = {
    "four-engines-lateral": (replace(SMALL, lateral_weight=0.4), watched(Convolution)),
    "one-engine": (replace(SMALL, **ODD, engines=1), watched(Convolution)),
}


def _by_spike(banking: Banking, outputs: list[int]) -> list[Any]:
    """Joins the tokens of each spike into its cell and the neurons that it fired."""
    items: list[Any] = []
    for token in map(banking.token.from_bits, outputs):
        if token.kind != Token.SPIKE:
            items.append(token.kind)
            continue
        if token.first_turn:
            items.append((token.cell.as_bits(), []))
        for engine, (parity_x, parity_y) in enumerate(banking.parities):
            if token.marks[engine].fired:
                row, column = divmod(token.marks[engine].address, banking.pitch)
                items[-1][1].append((column << banking.split_x | parity_x, row << banking.split_y | parity_y))
        items[-1][1].sort()
    return items


async def check(bench: Testbench, trace: Trace, **stop: Any) -> None:
    config, tokens = bench.config, list(trace.tokens("spike"))
    inputs = [
        pack(window_token(config), kind=kind, **trace.windows(step.spike if step else (9, 9))) for kind, step in tokens
    ]
    outputs = await bench.transfer({"i": inputs}, ragged=trace.scenario.ragged, **stop)
    if not stop:
        expected = [
            (pack(cell_layout(config), **trace.windows(step.spike)["cell"]), sorted(step.fired)) if step else kind
            for kind, step in tokens
            if kind != Token.TICK
        ]
        bench.compare(_by_spike(Banking(config), outputs["o"]), expected)


scenario, reset_in_mid_stream = scenario_tests(check, sweeping_after=range(12, 17))
