"""The pipelines that every block of the core is built on."""

import pytest
from amaranth import Fragment, Module, Signal
from amaranth.lib import data
from amaranth.sim import Simulator

from snn_rpn_hdl.stages import Pipeline, Stage


def simulate(m, bench):
    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.parametrize(("fast_clock", "clocks"), [(True, 5), (False, 4)])
def test_only_a_fast_clock_gets_the_optional_registers(fast_clock, clocks):
    entry = Stage(0, fast_clock)
    assert entry.next().next_if_fast().after(3) - entry == clocks


def test_uses_share_their_registers_and_a_struct_keeps_its_fields():
    m, point = Module(), Signal(data.StructLayout({"x": 3, "y": 4}))
    staged = Pipeline(m).data(point, Stage(2))
    assert staged.at(Stage(2)) is point
    assert len(staged.at(Stage(5)).y) == 4
    assert staged.at(Stage(4)) is staged.at(Stage(4))
    Fragment.get(m, None)


def test_a_value_cannot_be_used_before_its_stage():
    m = Module()
    with pytest.raises(ValueError, match="stage 2 is not ready in stage 1"):
        Pipeline(m).data(Signal(), Stage(2)).at(Stage(1))
    Fragment.get(m, None)


def test_flags_are_reset_and_data_is_not():
    m = Module()
    pipe = Pipeline(m)
    assert pipe.data(Signal(), Stage(0)).at(Stage(1)).reset_less
    assert not pipe.flag(Signal(), Stage(0)).at(Stage(1)).reset_less
    Fragment.get(m, None)


def test_registers_asked_for_under_a_condition_move_on_every_clock():
    m, value, never = Module(), Signal(4), Signal()
    staged = Pipeline(m).data(value, Stage(0))
    with m.If(never):
        late = staged.at(Stage(2))

    async def bench(sim):
        seen = []
        for number in range(1, 6):
            sim.set(value, number)
            seen.append(sim.get(late))
            await sim.tick()
        assert seen == [0, 0, 1, 2, 3]

    simulate(m, bench)
