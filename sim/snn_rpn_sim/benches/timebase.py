from dataclasses import replace
from typing import Any

from amaranth import Signal

from snn_rpn_hdl.timebase import Timebase
from snn_rpn_hdl.tokens import pixel_token
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.blocks import ODD, SMALL, scenario_tests
from snn_rpn_sim.coverage import watched
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import PIXEL_FIELDS, Trace, unpack_pixel

FIRST_COUNT = 2**32 - 3


def _about_to_wrap(config: Config) -> Timebase:
    """No run is long enough to reach the counters' upper bits, so they start with nearly all of them set."""
    block = Timebase(config)
    block.events, block.dropped = (Signal(32, init=FIRST_COUNT, name=name) for name in ("events", "dropped"))
    return block


CASES = {"odd": (replace(SMALL, **ODD), watched(_about_to_wrap))}


async def check(bench: Testbench, trace: Trace, **stop: Any) -> None:
    outputs = await bench.transfer({"i": trace.input_words}, ("o", "frames"), trace.scenario.ragged, **stop)
    if not stop:
        tokens = [unpack_pixel(pixel_token(bench.config), bits) for bits in outputs["o"]]
        bench.compare(tokens, trace.pixels("event"), PIXEL_FIELDS, bench.arrivals["o"])
        numbers = [(step.closed_frame,) for step in trace.steps if step.closed_frame]
        bench.compare([(number,) for number in outputs["frames"]], numbers, ["frame"], bench.arrivals["frames"])
        events = sum(word.kind == Kind.EVENT for word in trace.scenario.words)
        dropped = events - sum(step.event is not None for step in trace.steps)
        counts = {"events": (FIRST_COUNT + events) % 2**32, "dropped": (FIRST_COUNT + dropped) % 2**32}
        bench.compare_outputs(counts, *counts)


scenario, reset_in_mid_stream = scenario_tests(check)
