"""The convolution layer: a leaky integrate-and-fire neuron per window, with exponential synapses."""

from typing import Any

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import multiply, round_product, saturate
from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.lateral import Lateral
from snn_rpn_hdl.memories import table_lookup
from snn_rpn_hdl.neurons import NeuronBank, Sweeper
from snn_rpn_hdl.pipeline import Pipeline, delay, delay_flag
from snn_rpn_hdl.registers import decay_write, setting_ports
from snn_rpn_hdl.tokens import Token, window_token
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.registers import decay_words
from snn_rpn_model.spec.tables import COEFFICIENT_BITS, Decay

DECAY_CLOCKS = 3  # the table, its register, the products
DECAY = data.StructLayout(dict.fromkeys(Decay._fields, COEFFICIENT_BITS))


class Convolution(wiring.Component):
    """Gives each spike to the windows that hold it, and passes it on with marks for the neurons that it fired.

    One spike a clock with four engines. With two or one, a spike takes up to two or four clocks.
    Frames pass through; ticks end here.
    """

    def __init__(self, config: Config, fabric: Fabric = FAST) -> None:
        self._config, self._fabric, self._banking = config, fabric, Banking(config)
        super().__init__(
            {
                "i": In(stream.Signature(window_token(config))),
                "o": Out(stream.Signature(self._banking.token)),
                "decay": In(decay_write(config)),
                **setting_ports(config, "weight", "threshold", "lateral_weight"),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        block, config, banking = Module(), self._config, self._banking
        spare = self._fabric.spare
        pipe = Pipeline(block, self.o, skid=spare)
        m = pipe.m
        state = data.StructLayout({"potential": config.state_bits, "current": config.state_bits})
        banks = [
            NeuronBank(
                self._fabric.neuron_ram,
                banking.depth,
                state.size,
                config.stamp_bits,
                state,
                DECAY_CLOCKS + spare,
                spare,
            )
            for _ in banking.parities
        ]
        address_clocks = 2 * spare  # an engine's column and row, then its address
        m.submodules.sweeper = sweeper = Sweeper(
            banking.depth, config.stamp_bits, 1 + address_clocks, banks[0].drain_clocks
        )
        latency = address_clocks + banks[0].update_stage  # from the head

        # The head holds a spike until every window that has no engine of its own has had a turn.
        head = Signal(window_token(config), reset_less=True)
        valid, excites, back_x, back_y, exciting = Signal(), Signal(), Signal(), Signal(), Signal(init=config.lateral)
        more_x = head.x.two & ~back_x & (not banking.split_x)
        more_y = head.y.two & ~back_y & (not banking.split_y)
        spike = valid & (head.kind == Token.SPIKE)
        holds = spike & (more_x | more_y)
        entering = pipe.take(self.i, sweeper.open & ~exciting & ~holds)
        m.d.comb += sweeper.tick.eq(entering & (self.i.payload.kind == Token.TICK))
        with m.If(holds):
            m.d.sync += [back_x.eq(more_x), back_y.eq(back_y | ~more_x)]
        with m.Else():
            m.d.sync += [head.eq(self.i.payload), valid.eq(entering), back_x.eq(0), back_y.eq(0)]

        token, marks = Signal(banking.token), Signal(banking.marks)
        amount: Value = self.weight
        if config.lateral:
            amount = self._excite(m, sweeper, delay_flag(m, marks), head, excites, exciting, latency)
        compares = delay_flag(m, spike, latency)
        for number, (bank, (parity_x, parity_y)) in enumerate(zip(banks, banking.parities, strict=True)):
            m.submodules[f"engine{number}"] = bank
            wiring.connect(m, sweeper.sweep, bank.sweep)
            column, reaches_x = _window_of_engine(head.x, banking.split_x, parity_x, back_x)
            row, reaches_y = _window_of_engine(head.y, banking.split_y, parity_y, back_y)
            m.d.comb += [
                bank.valid.eq(delay_flag(m, (spike | excites) & reaches_x & reaches_y, address_clocks)),
                bank.address.eq(delay(m, banking.address(delay(m, column, spare), delay(m, row, spare)), spare)),
            ]
            table = table_lookup(block, f"decay{number}", decay_words(config), self.decay, bank.age, pipe.advances)
            fires = self._neuron(m, bank, DECAY(delay(m, table)), amount, compares)
            m.d.comb += [marks[number].fired.eq(bank.updating & fires), marks[number].address.eq(bank.update_address)]

        m.d.comb += [
            token.kind.eq(delay(m, head.kind, latency)),
            token.counts.eq(delay(m, spike & ~back_x & ~back_y, latency)),
            token.cell.eq(delay(m, head.cell, latency)),
            token.marks.eq(marks),
        ]
        pipe.give(delay_flag(m, valid & (head.kind != Token.TICK), latency + 1), delay(m, token))
        return block

    def _neuron(self, m: Module, bank: NeuronBank, decay: Any, amount: Value, compares: Value) -> Value:
        """Equations (1) and (2) over the neuron's age; then the threshold; then the input. Returns whether it fires."""
        bits, spare = self._config.state_bits, self._fabric.spare
        stored = bank.present.shape()(delay(m, Mux(bank.age[-1], 0, bank.value), 2))
        potential = multiply(m, decay.leak, stored.potential) + multiply(m, decay.charge, stored.current)
        current = multiply(m, decay.fade, stored.current)
        fires = compares & (bank.present.potential >= self.threshold)
        m.d.comb += [
            bank.settled.potential.eq(saturate(delay(m, round_product(potential)[: bits + 1], spare), bits)),
            bank.settled.current.eq(delay(m, round_product(current)[:bits], spare)),
            bank.updated.potential.eq(Mux(fires, 0, bank.present.potential)),
            bank.updated.current.eq(saturate(bank.present.current + amount, bits)),
            bank.new_value.eq(bank.updated),
            bank.write.eq(1),
        ]
        return fires

    def _excite(
        self, m: Module, sweeper: Sweeper, marks: Any, head: Any, excites: Signal, exciting: Signal, latency: int
    ) -> Value:
        """After each tick's sweep, puts the lateral pass through the head. Returns the current that an item adds."""
        m.submodules.lateral = lateral = Lateral(self._config)
        with m.If(delay(m, self.lateral_weight != 0)):
            m.d.comb += lateral.marks.eq(marks)
        with m.FSM(init="passing"):
            with m.State("idle"), m.If(sweeper.tick):
                m.d.sync += exciting.eq(1)
                m.next = "sweeping"
            with m.State("sweeping"), m.If(sweeper.open):
                m.d.comb += lateral.start.eq(1)
                m.next = "passing"
            with m.State("passing"), m.If(~lateral.busy):
                m.d.sync += exciting.eq(0)
                m.next = "idle"
        m.d.sync += excites.eq(lateral.valid)
        with m.If(exciting):
            m.d.sync += [
                head.x.last.eq(lateral.column),
                head.y.last.eq(lateral.row),
                head.x.two.eq(0),
                head.y.two.eq(0),
            ]

        neighbours = delay(m, lateral.neighbours, latency - 2)
        terms = [Mux(bit, self.lateral_weight << place, 0) for place, bit in enumerate(neighbours)]
        # Eight neighbours set only the top bit.
        total = delay(m, delay(m, terms[0] + terms[1]) + delay(m, terms[2] | terms[3]))
        return delay(m, Mux(delay(m, excites, latency - 1), saturate(total, len(self.weight)), self.weight))


def _window_of_engine(windows: Any, split: int, parity: int, back: Value) -> tuple[Value, Value]:
    """Along one axis: where in its bank an engine finds its window, and whether that window holds the pixel."""
    bits = len(windows.last)
    if not split:
        return (windows.last - back)[:bits], Const(1)
    return (windows.last - parity)[:bits][1:], (windows.last[:1] == parity) | windows.two
