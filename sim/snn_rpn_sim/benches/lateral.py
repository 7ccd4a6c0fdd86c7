from dataclasses import replace
from typing import Any

import cocotb

from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.lateral import Lateral
from snn_rpn_sim.blocks import SMALL
from snn_rpn_sim.coverage import watched
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import pack

CASES = {"one-engine": (replace(SMALL, engines=1, lateral_weight=1), watched(Lateral))}


@cocotb.test()
async def counts_each_neurons_marked_neighbours(dut: Any) -> None:
    bench = Testbench(dut)
    banking = Banking(bench.config)
    layer = [(column, row) for row in range(bench.config.y.neurons) for column in range(bench.config.x.neurons)]

    async def until_idle() -> list[tuple[int, int, int]]:
        items = []
        for _ in range(2 * len(layer) + 20):
            await bench.settle()
            if dut.valid.value:
                assert dut.busy.value
                items.append((int(dut.column.value), int(dut.row.value), int(dut.neighbours.value)))
            await bench.edge()
        assert not dut.busy.value
        return items

    await bench.reset()
    assert await until_idle() == []
    for marked in (layer, layer[:1], layer[-1:], *(bench.random.sample(layer, size) for size in (3, 20, 40))):
        for column, row in marked:
            dut.marks.value = banking.marks.const([{"fired": 1, "address": row * banking.pitch + column}]).as_bits()
            await bench.clock()
        dut.marks.value, dut.start.value = pack(banking.marks), 1
        await bench.clock()
        dut.start.value = 0
        counts = [(x, y, sum(max(abs(x - column), abs(y - row)) == 1 for column, row in marked)) for x, y in layer]
        bench.compare(await until_idle(), [item for item in counts if item[2]], ("column", "row", "neighbours"))
    bench.save_coverage()
