"""The poll: after each tick, puts a few scattered neurons through the engines, for the background to learn from."""

from amaranth import Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import step_around
from snn_rpn_hdl.tokens import pass_signature
from snn_rpn_model.spec.background import poll
from snn_rpn_model.spec.config import Config


class Poll(wiring.Component):
    """A neuron a clock. It holds the layer's input from the tick until all that it found has been learnt."""

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "tick": In(1),  # the layer takes a TICK
                "may_start": In(1),  # the tick's sweep and its lateral pass are over
                "visit": Out(pass_signature(config)),  # to the dispatcher
                "last": Out(1),  # this is the tick's last visit
                "learnt": In(1),  # that visit has taken effect
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, visit, plan = Module(), self.visit, poll(self._config)
        columns, rows = self._config.x.neurons, self._config.y.neurons
        left = Signal(range(plan.visits))
        with m.FSM():
            with m.State("idle"), m.If(self.tick):
                m.d.sync += visit.active.eq(1)
                m.next = "waiting"
            with m.State("waiting"), m.If(self.may_start):
                m.d.sync += [visit.valid.eq(1), left.eq(plan.visits - 1)]
                m.next = "visiting"
            with m.State("visiting"):
                m.d.sync += left.eq(left - 1)
                with m.If(left == 0):
                    m.d.comb += self.last.eq(1)
                    m.d.sync += visit.valid.eq(0)
                    m.next = "learning"
            with m.State("learning"), m.If(self.learnt):
                m.d.sync += visit.active.eq(0)
                m.next = "idle"

        row_step, column_step = divmod(plan.step, columns)
        carries = Signal()
        m.d.comb += carries.eq(visit.column >= columns - column_step)
        with m.If(visit.valid):
            m.d.sync += [
                visit.column.eq(step_around(visit.column, column_step, columns)),
                visit.row.eq(Mux(carries, *(step_around(visit.row, row_step + carry, rows) for carry in (1, 0)))),
            ]
        return m
