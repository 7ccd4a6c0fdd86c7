from dataclasses import replace
from typing import Any

import cocotb

from snn_rpn_hdl.tokens import Token, pixel_token, window_token
from snn_rpn_hdl.windows import WindowIndex
from snn_rpn_sim.blocks import ODD, SMALL
from snn_rpn_sim.scenarios import Scenario
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import Trace, fields_of, pack

CASES = {"1280x720": (replace(replace(SMALL, **ODD), width=1280, height=720), WindowIndex)}


@cocotb.test()
async def every_row_and_column(dut: Any) -> None:
    bench = Testbench(dut)
    config, trace = bench.config, Trace(Scenario(bench.config, []))
    pixels = [(n % config.width, n % config.height) for n in range(max(config.width, config.height))]
    items = [(bench.random.choice(list(Token)), pixel) for pixel in pixels]
    await bench.reset()
    outputs = await bench.transfer({"i": [pack(pixel_token(config), kind=kind, x=x, y=y) for kind, (x, y) in items]})
    layout = window_token(config)
    expected = [fields_of(layout.const({"kind": kind, **trace.windows(pixel)})) for kind, pixel in items]
    bench.compare([fields_of(layout.from_bits(bits)) for bits in outputs["o"]], expected, clocks=bench.arrivals["o"])
