from dataclasses import replace
from typing import Any

import cocotb

from snn_rpn_hdl.tokens import Token, pixel_token, window_token
from snn_rpn_hdl.windows import WindowIndex
from snn_rpn_sim.blocks import ODD, SMALL
from snn_rpn_sim.scenarios import Scenario
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import Trace, pack

CASES = {"1280x720": (replace(replace(SMALL, **ODD), width=1280, height=720), WindowIndex)}


@cocotb.test()
async def every_row_and_column(dut: Any) -> None:
    bench = Testbench(dut)
    config, trace = bench.config, Trace(Scenario(bench.config, []))
    pixels = [(n % config.width, n % config.height) for n in range(max(config.width, config.height))]
    items = [(bench.random.choice(list(Token)), pixel) for pixel in pixels]
    await bench.reset()
    outputs = await bench.transfer({"i": [pack(pixel_token(config), kind=kind, x=x, y=y) for kind, (x, y) in items]})
    bench.compare(outputs["o"], [pack(window_token(config), kind=kind, **trace.windows(p)) for kind, p in items])
