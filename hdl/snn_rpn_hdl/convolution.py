"""The convolution layer: a leaky integrate-and-fire neuron per window, with exponential synapses."""

from types import SimpleNamespace

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import saturate
from snn_rpn_hdl.background import EngineBackground, connect_learner
from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.decay import DecayUnit
from snn_rpn_hdl.dispatch import Dispatcher
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.lateral import LateralPass
from snn_rpn_hdl.learner import Learner
from snn_rpn_hdl.neurons import NeuronBank, Sweeper
from snn_rpn_hdl.poll import Poll
from snn_rpn_hdl.registers import allowance_write, decay_write, setting_ports
from snn_rpn_hdl.stages import delay
from snn_rpn_hdl.stalls import StreamPipeline
from snn_rpn_hdl.tokens import Token, window_token
from snn_rpn_model.spec.alarms import ALARM_BITS
from snn_rpn_model.spec.background import LEVEL_BITS
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.registers import decay_words
from snn_rpn_model.spec.tables import COEFFICIENT_BITS, Decay

DECAY = data.StructLayout(dict.fromkeys(Decay._fields, COEFFICIENT_BITS))
MOST_TURNS = 4  # of one spike


class Convolution(wiring.Component):
    """Gives each spike to the windows that hold it, and passes it on with marks for the neurons that it fired.

    One spike a clock with four engines. With two or one, a spike takes up to two or four clocks.
    Frames pass through; ticks end here.
    """

    def __init__(self, config: Config, fabric: Fabric = FAST) -> None:
        self._config, self._fabric, self._banking = config, fabric, Banking(config)
        self._state = data.StructLayout({"potential": config.state_bits, "current": config.state_bits})
        self._dispatcher = Dispatcher(config, fabric)
        self._banks = [
            NeuronBank(
                fabric.neuron_ram,
                depth=self._banking.depth,
                value_bits=self._state.size,
                stamp_bits=config.stamp_bits,
                state=self._state,
                start_stage=self._dispatcher.engine_stage,
                decay_clocks=DecayUnit.latency(fabric),
            )
            for _ in range(config.engines)
        ]
        self._update_stage = self._banks[0].update_stage
        self._output_stage = self._update_stage.next()
        self.latency = self._output_stage - fabric.entry + fabric.outlet_latency  # to a spike's first turn
        super().__init__(
            {
                "i": In(stream.Signature(window_token(config))),  # spikes with their windows, ticks and frames
                "o": Out(stream.Signature(self._banking.token)),  # each turn of a spike, and frames
                "decay": In(decay_write(config)),  # rewrites the table of coefficients by age
                "allowances": In(allowance_write(config)),  # rewrites the table of thresholds by background
                "clearing": Out(1, init=1),  # the sweep after reset is still under way
                "background": Out(LEVEL_BITS),  # the median level of the neurons
                "saturated_frames": Out(ALARM_BITS),  # counts those in which the background left no room for objects
                **setting_ports(config, "weight", "threshold", "lateral_weight", "learning_visits", "saturation_level"),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        block = Module()
        pipe = self._fabric.pipeline(block, self.o, in_flight=self._output_stage - self._fabric.entry + MOST_TURNS)
        m = pipe.m
        m.submodules.dispatcher = dispatcher = self._dispatcher
        m.submodules.sweeper = sweeper = Sweeper(self._banks[0])
        in_a_pass = dispatcher.excitation.active | dispatcher.visit.active
        entering = pipe.take(self.i, sweeper.open & ~in_a_pass & ~dispatcher.holds)
        with m.If(sweeper.open):
            m.d.sync += self.clearing.eq(0)
        m.d.comb += [
            dispatcher.entering.eq(entering),
            dispatcher.token.eq(self.i.payload),
            sweeper.tick.eq(entering & (self.i.payload.kind == Token.TICK)),
        ]

        head, head_stage, update_stage = dispatcher.head, dispatcher.head_stage, self._update_stage
        result = Signal(self._banking.token)
        amount = self._add_lateral_pass(pipe, sweeper, result.marks) if self._config.lateral else self.weight
        is_spike = pipe.flag(dispatcher.spike, head_stage).at(update_stage) if self._config.lateral else Const(1)
        backgrounds = self._add_background(pipe, sweeper) if self._config.adapts else None
        for number, bank in enumerate(self._banks):
            request, mark = dispatcher.requests[number], result.marks[number]
            m.submodules[f"engine{number}"] = bank
            wiring.connect(m, sweeper.sweep, bank.sweep)
            m.d.comb += [bank.valid.eq(request.valid), bank.address.eq(request.address)]
            self._decay(pipe, bank, table_name=f"decay{number}")
            threshold = backgrounds[number].threshold.at(update_stage) if backgrounds else self.threshold
            fires = self._update(m, bank, amount, threshold, is_spike)
            m.d.comb += [mark.fired.eq(bank.updating & fires), mark.address.eq(bank.update_address)]
            m.d.comb += mark.least_count.eq(backgrounds[number].least_count.at(update_stage) if backgrounds else 1)

        m.d.comb += [
            result.kind.eq(pipe.data(head.kind, head_stage).at(update_stage)),
            result.first_turn.eq(pipe.data(dispatcher.first_turn, head_stage).at(update_stage)),
            result.cell.eq(pipe.data(head.cell, head_stage).at(update_stage)),
        ]
        passes = pipe.flag(dispatcher.valid & (head.kind != Token.TICK), head_stage)
        pipe.give(passes.at(self._output_stage), pipe.data(result, update_stage).at(self._output_stage))
        return block

    def _decay(self, pipe: StreamPipeline, bank: NeuronBank, table_name: str) -> None:
        """An engine's first half: equations (1) and (2) over the neuron's age."""
        bits, age = self._config.state_bits, pipe.data(bank.age, bank.read_stage)
        decay = DecayUnit(
            pipe,
            table_name,
            decay_words(self._config),
            self._table_write(pipe, self.decay),
            age,
            in_logic=self._fabric.large,
        )
        value = pipe.data(Mux(bank.at_rest, 0, bank.value), bank.read_stage)
        stored, factors = self._state(value.at(decay.operand_stage)), DECAY(decay.coefficients)
        potential = decay.weighted_sum((factors.leak, stored.potential), (factors.charge, stored.current))
        current = decay.weighted_sum((factors.fade, stored.current))
        pipe.m.d.comb += [
            # Neither product exceeds its operand, so their sum overflows by one bit at most.
            bank.fetched.potential.eq(saturate(potential.at(bank.fetched_stage)[: bits + 1], bits)),
            bank.fetched.current.eq(current.at(bank.fetched_stage)),
        ]

    def _table_write(self, pipe: StreamPipeline, write: wiring.PureInterface) -> wiring.PureInterface:
        """On a large chip it takes a clock to reach the engines."""
        if not self._fabric.large:
            return write
        return SimpleNamespace(**{name: delay(pipe.block, getattr(write, name)) for name in write.signature.members})

    def _update(self, m: Module, bank: NeuronBank, amount: Value, threshold: Value, is_spike: Value) -> Value:
        """An engine's second half: the threshold, then the input. Returns whether the neuron fires."""
        fires = is_spike & (bank.present.potential >= threshold)
        m.d.comb += [
            bank.updated.potential.eq(Mux(fires, 0, bank.present.potential)),
            bank.updated.current.eq(saturate(bank.present.current + amount, self._config.state_bits)),
            bank.new_value.eq(bank.updated),
            bank.write.eq(1),
        ]
        return fires

    def _add_lateral_pass(self, pipe: StreamPipeline, sweeper: Sweeper, marks: data.View) -> Value:
        """Returns the current that the item in the update stage adds."""
        m = pipe.m
        m.submodules.lateral = lateral = LateralPass(self._config, self._fabric.entry, self._update_stage)
        wiring.connect(m, lateral.excitation, self._dispatcher.excitation)
        m.d.comb += [
            lateral.tick.eq(sweeper.tick),
            lateral.swept.eq(sweeper.open),
            lateral.marks.eq(marks),
            lateral.weight.eq(self.weight),
            lateral.lateral_weight.eq(self.lateral_weight),
        ]
        return lateral.amount

    def _add_background(self, pipe: StreamPipeline, sweeper: Sweeper) -> list[EngineBackground]:
        """Each tick, the poll takes a few neurons through the engines to the learner."""
        m, config, dispatcher = pipe.m, self._config, self._dispatcher
        m.submodules.poll = poll = Poll(config)
        m.submodules.learner = learner = Learner(config, start_stage=self._update_stage.next_if_fast())
        wiring.connect(m, poll.visit, dispatcher.visit)
        m.d.comb += [
            poll.tick.eq(sweeper.tick),
            poll.may_start.eq(sweeper.open & ~dispatcher.excitation.active),
            poll.learnt.eq(learner.learnt),
            learner.last.eq(pipe.flag(poll.last, self._fabric.entry).at(learner.start_stage)),
            learner.frame_ends.eq(dispatcher.entering & (self.i.payload.kind == Token.FRAME)),
            learner.learning_visits.eq(self.learning_visits),
            learner.saturation_level.eq(self.saturation_level),
            self.background.eq(learner.median),
            self.saturated_frames.eq(learner.saturated_frames),
        ]
        engines = [EngineBackground(pipe, config, self._fabric, n, bank) for n, bank in enumerate(self._banks)]
        for engine in engines:
            engine.look_up(learner.median, self.threshold, self._table_write(pipe, self.allowances))
        visits = [pipe.flag(request.visits, dispatcher.engine_stage) for request in dispatcher.requests]
        connect_learner(pipe, config, learner, engines, visits)
        return engines
