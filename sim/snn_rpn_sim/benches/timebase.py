from dataclasses import replace
from typing import Any

from snn_rpn_hdl.timebase import Timebase
from snn_rpn_hdl.tokens import pixel_token
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.blocks import ODD, SMALL, scenario_tests
from snn_rpn_sim.coverage import watched
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import Trace, unpack_pixel

CASES = {"odd": (replace(SMALL, **ODD), watched(Timebase))}


async def check(bench: Testbench, trace: Trace, **stop: Any) -> None:
    outputs = await bench.transfer({"i": trace.input_words}, ("o", "frames"), trace.scenario.ragged, **stop)
    if not stop:
        bench.compare([unpack_pixel(pixel_token(bench.config), bits) for bits in outputs["o"]], trace.pixels("event"))
        bench.compare(outputs["frames"], [step.closed_frame for step in trace.steps if step.closed_frame])
        events = sum(word.kind == Kind.EVENT for word in trace.scenario.words)
        dropped = events - sum(step.event is not None for step in trace.steps)
        bench.compare([int(bench.dut.events.value), int(bench.dut.dropped.value)], [events, dropped])


scenario, reset_in_mid_stream = scenario_tests(check)
