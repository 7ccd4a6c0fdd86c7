from dataclasses import replace
from functools import partial
from typing import Any

from snn_rpn_hdl.fabric import COMPACT
from snn_rpn_hdl.refractory import Refractory
from snn_rpn_hdl.tokens import pixel_token
from snn_rpn_sim.blocks import LEAKY, SMALL, scenario_tests
from snn_rpn_sim.coverage import watched
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import PIXEL_FIELDS, Trace, pack_pixel, unpack_pixel

CASES = {
    "leaky": (replace(SMALL, **LEAKY), watched(Refractory)),
    "compact": (
        replace(SMALL, width=33, height=32, pixel_bits=4, pixel_tau_ms=6),
        watched(partial(Refractory, fabric=COMPACT)),
    ),
}


async def check(bench: Testbench, trace: Trace, **stop: Any) -> None:
    layout = pixel_token(bench.config)
    inputs = [pack_pixel(layout, item) for item in trace.pixels("event")]
    outputs = await bench.transfer({"i": inputs}, ragged=trace.scenario.ragged, **stop)
    if not stop:
        tokens = [unpack_pixel(layout, bits) for bits in outputs["o"]]
        bench.compare(tokens, trace.pixels("spike"), PIXEL_FIELDS, bench.arrivals["o"])


scenario, reset_in_mid_stream = scenario_tests(check, sweeping_after=[24])
