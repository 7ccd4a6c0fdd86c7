from dataclasses import replace
from functools import partial
from typing import Any

from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.convolution import Convolution
from snn_rpn_hdl.fabric import COMPACT
from snn_rpn_hdl.tokens import Token, cell_layout, window_token
from snn_rpn_model.spec.registers import allowance_words, decay_words
from snn_rpn_sim.blocks import ODD, QUICK_POLL, SMALL, scenario_tests
from snn_rpn_sim.coverage import watched
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import Trace, pack

CASES = {
    "four-engines-lateral": (replace(SMALL, **QUICK_POLL, lateral_weight=0.4), watched(Convolution)),
    "one-engine": (replace(SMALL, **ODD, engines=1, deviations=0), watched(Convolution)),
    "two-engines-compact": (
        replace(SMALL, **QUICK_POLL, width=32, height=32, engines=2),
        watched(partial(Convolution, fabric=COMPACT)),
    ),
}


def _by_spike(banking: Banking, outputs: list[int]) -> list[Any]:
    """Joins the tokens of each spike into its cell and the neurons that it fired, each with its least count."""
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
                place = (column << banking.split_x | parity_x, row << banking.split_y | parity_y)
                items[-1][1].append((place, token.marks[engine].least_count))
        items[-1][1].sort()
    return items


async def _write_table(bench: Testbench, table: str, words: list[int]) -> None:
    address, data, enable = (bench.dut[f"{table}__{port}"] for port in ("address", "data", "enable"))
    for index, word in enumerate(words):
        address.value, data.value, enable.value = index, word, 1
        await bench.clock()
    enable.value = 0


async def check(bench: Testbench, trace: Trace, **stop: Any) -> None:
    config, tokens = bench.config, list(trace.tokens("spike"))
    inputs = [
        pack(window_token(config), kind=kind, **trace.windows(step.spike if step else (9, 9))) for kind, step in tokens
    ]
    await _write_table(bench, "allowances", allowance_words(trace.config))
    await _write_table(bench, "decay", decay_words(trace.config))
    outputs = await bench.transfer({"i": inputs}, ragged=trace.scenario.ragged, **stop)
    if not stop:
        expected = [
            (pack(cell_layout(config), **trace.windows(step.spike)["cell"]), sorted(step.fired.items()))
            if step
            else kind
            for kind, step in tokens
            if kind != Token.TICK
        ]
        banking = Banking(config)
        given = zip(map(banking.token.from_bits, outputs["o"]), bench.arrivals["o"], strict=True)
        clocks = [clock for token, clock in given if token.first_turn or token.kind != Token.SPIKE]
        bench.compare(_by_spike(banking, outputs["o"]), expected, ("cell", "fired"), clocks)
        bench.compare_outputs(trace.registers, "background", "saturated_frames")


scenario, reset_in_mid_stream = scenario_tests(check, sweeping_after=range(12, 17), background=True)
