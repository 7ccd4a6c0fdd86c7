"""Lateral excitation: at each tick, adds current to the neighbours of the neurons that fired in the tick before."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import saturate
from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.fired_map import FiredMap
from snn_rpn_hdl.registers import setting_ports
from snn_rpn_hdl.stages import Pipeline, Stage, delay
from snn_rpn_hdl.tokens import pass_signature
from snn_rpn_model.spec.config import Config


def excitation_signature(config: Config) -> wiring.Signature:
    """After reset, a lateral pass clears its map."""
    return pass_signature(config, starts_active=config.lateral)


class Lateral(wiring.Component):
    """After `start`, gives each neuron that has any the number of its eight neighbours that were marked.

    The pass takes a clock per neuron however many fired, and none if none did.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._scan = FiredMap(config, padded=True)
        self._scanned_stage = Stage().after(self._scan.latency)
        self._count_stage = self._scanned_stage.next()
        self._output_stage = self._count_stage.next()
        self.latency = self._output_stage.clock  # from the scan's step onto a neuron's last neighbour
        super().__init__(
            {
                "marks": In(Banking(config).marks),  # the neurons that fire on this clock; none while `busy`
                "start": In(1),  # begins a pass, which forgets the marks
                "busy": Out(1),  # a pass is under way, as one is after reset
                "valid": Out(1),  # a neuron has marked neighbours
                "column": Out(range(config.x.neurons)),  # of that neuron
                "row": Out(range(config.y.neurons)),  # of that neuron
                "neighbours": Out(range(9)),  # how many it has
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.fired = scan = self._scan
        marked = Signal()
        m.d.sync += marked.eq((marked & ~self.start) | Cat(mark.fired for mark in self.marks).any())
        m.d.comb += [scan.marks.eq(self.marks), scan.start.eq(self.start & marked)]

        # The scan's last 3×3 bits. Its padding keeps the rows apart, and leaves zeros for the next pass.
        pitch = self._config.x.neurons + 1
        recent = Signal(2 * pitch + 3)
        with m.If(scan.valid):
            m.d.sync += recent.eq(Cat(scan.fired, recent))
        around = [recent[up * pitch + left] for up in range(3) for left in range(3) if (up, left) != (1, 1)]

        pipe, scanned, output = Pipeline(m), self._scanned_stage, self._output_stage
        neighbours = pipe.data(sum(around[1:], around[0]), self._count_stage).at(output)
        has_centre = pipe.flag(scan.valid & (scan.column != 0) & (scan.row != 0), scanned).at(output)
        m.d.comb += [
            self.busy.eq(scan.busy | pipe.flag(scan.busy, scanned).at(output)),
            self.valid.eq(has_centre & (neighbours != 0)),
            self.column.eq(pipe.data(scan.column - 1, scanned).at(output)),
            self.row.eq(pipe.data(scan.row - 1, scanned).at(output)),
            self.neighbours.eq(neighbours),
        ]
        return m


class LateralPass(wiring.Component):
    """After each tick's sweep, puts the neurons that `Lateral` finds into the convolution layer, with their current."""

    def __init__(self, config: Config, entry: Stage, update_stage: Stage) -> None:
        self._config, self._entry, self._update_stage = config, entry, update_stage
        super().__init__(
            {
                # At the layer's entry:
                "tick": In(1),  # the layer takes a TICK
                "swept": In(1),  # no sweep is due or under way
                "excitation": Out(excitation_signature(config)),  # to the dispatcher
                # In `update_stage`:
                "marks": In(Banking(config).marks),  # the neurons that fire
                "amount": Out(config.state_bits),  # the current to add: `weight`, unless the item is of the pass
                **setting_ports(config, "weight", "lateral_weight"),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, excitation = Module(), self.excitation
        pipe, update = Pipeline(m), self._update_stage
        m.submodules.neighbours = lateral = Lateral(self._config)
        with m.If(delay(m, self.lateral_weight != 0)):
            m.d.comb += lateral.marks.eq(pipe.flag(self.marks, update).at(update.next()))
        with m.FSM(init="passing"):
            with m.State("idle"), m.If(self.tick):
                m.d.sync += excitation.active.eq(1)
                m.next = "sweeping"
            with m.State("sweeping"), m.If(self.swept):
                m.d.comb += lateral.start.eq(1)
                m.next = "passing"
            with m.State("passing"), m.If(~lateral.busy):
                m.d.sync += excitation.active.eq(0)
                m.next = "idle"
        m.d.comb += [
            excitation.valid.eq(lateral.valid),
            excitation.column.eq(lateral.column),
            excitation.row.eq(lateral.row),
            self.amount.eq(self._amount(pipe, lateral)),
        ]
        return m

    def _amount(self, pipe: Pipeline, lateral: Lateral) -> Value:
        """The product is made as late as it can be, as the count of neighbours takes fewer registers."""
        choosing = self._update_stage.previous()
        adding = choosing.previous()
        weighting = adding.previous()

        neighbours = pipe.data(lateral.neighbours, self._entry).at(weighting)
        terms = [Mux(bit, self.lateral_weight << place, 0) for place, bit in enumerate(neighbours)]
        low = pipe.data(terms[0] + terms[1], weighting)
        high = pipe.data(terms[2] | terms[3], weighting)  # eight neighbours set only the top bit
        total = pipe.data(low.at(adding) + high.at(adding), adding)
        is_lateral = pipe.data(lateral.valid, self._entry)
        amount = Mux(is_lateral.at(choosing), saturate(total.at(choosing), len(self.amount)), self.weight)
        return pipe.data(amount, choosing).at(self._update_stage)
