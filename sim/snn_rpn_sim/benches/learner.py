from dataclasses import asdict, replace
from typing import Any

import cocotb

from snn_rpn_hdl.fabric import COMPACT, FAST
from snn_rpn_hdl.learner import HABIT, Learner
from snn_rpn_sim.coverage import watched
from snn_rpn_sim.lighting import EPISODES, LAYER, Lighting, Visit
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import fields_of, pack

CASES = {
    "fast": (LAYER, watched(lambda config: Learner(config, FAST.entry))),
    "compact": (LAYER, watched(lambda config: Learner(config, COMPACT.entry))),
}
MOST_LATENCY = 8


async def _poll(bench: Testbench, visits: list[Visit]) -> list[int]:
    """Gives the new habits. After the last visit the inputs mean nothing, so they get the first one's."""
    dut, habits = bench.dut, []
    for clock in range(len(visits) + MOST_LATENCY):
        visit = visits[clock if clock < len(visits) else 0]
        dut.valid.value, dut.last.value = clock < len(visits), clock == len(visits) - 1
        dut.seen.value, dut.habit.value = visit.seen, pack(HABIT, **asdict(visit.habit))
        dut.threshold.value = visit.threshold
        await bench.settle()
        habits.append(dut.new_habit.value)
        learnt = bool(dut.learnt.value)
        await bench.edge()
        if learnt:
            return [int(habit) for habit in habits[-len(visits) :]]
    raise AssertionError("the last visit is never learnt")


@cocotb.test()
@cocotb.parametrize(name=[cocotb.Param(name, name) for name in EPISODES])
async def learns_as_the_model_does(dut: Any, name: str) -> None:
    bench = Testbench(dut, name)
    lighting, saturated_frames = Lighting(name, bench.random), 0
    model = lighting.model
    await bench.reset(replace(lighting.config, threshold=1))  # the port of that name is not the setting
    for visits in lighting.ticks():
        habits = [fields_of(HABIT.from_bits(bits)) for bits in await _poll(bench, visits)]
        clocks = range(bench.clocks - len(habits), bench.clocks)
        bench.compare(habits, [asdict(model.habits[visit.place]) for visit in visits], clocks=clocks)
        for _ in range(bench.random.choice([0, 0, 1, 2])):
            saturated_frames += model.end_frame()
            dut.frame_ends.value = 1
            await bench.clock()
        dut.frame_ends.value = 0
        await bench.clock(2)
        expected = {"median": model.median, "saturated_frames": saturated_frames % 2 ** len(dut.saturated_frames)}
        bench.compare_outputs(expected, *expected)
    bench.save_coverage()
