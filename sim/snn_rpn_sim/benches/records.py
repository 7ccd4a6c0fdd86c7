from dataclasses import replace
from typing import Any

import cocotb

from snn_rpn_hdl.record_writer import RecordWriter
from snn_rpn_hdl.tokens import proposal_layout
from snn_rpn_sim.blocks import SMALL
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import frame_items, item_clocks, pack, unpack_frames

CASES = {"three-words": (replace(SMALL, bin_px=1), RecordWriter)}


@cocotb.test()
async def frames_of_any_length(dut: Any) -> None:
    bench = Testbench(dut)
    config, random = bench.config, bench.random
    layout = proposal_layout(config)

    def proposal() -> tuple[int, int, list[int]]:
        counts = [random.getrandbits(config.count_bits) for _ in range(2 * config.bins)]
        return random.randrange(config.x.neurons), random.randrange(config.y.neurons), counts

    numbers = sorted(random.sample(range(2**32), 60))
    frames = [(number, [proposal() for _ in range(random.choice([0, 1, 9]))]) for number in numbers]
    inputs = []
    for _, proposals in frames:
        inputs += [pack(layout, column=column, row=row, counts=counts) for column, row, counts in proposals]
        inputs.append(pack(layout, ends_frame=1))
    await bench.reset()
    outputs = await bench.transfer({"i": inputs, "frames": numbers})
    clocks = item_clocks(config, outputs["o"], bench.arrivals["o"])
    bench.compare(frame_items(unpack_frames(config, outputs["o"])), frame_items(frames), clocks=clocks)
