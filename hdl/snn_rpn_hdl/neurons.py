"""Timestamped neuron state, as both layers keep it."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.build import Platform
from amaranth.hdl import ShapeLike
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.forwarding import ForwardingMemory
from snn_rpn_hdl.memories import Ram
from snn_rpn_hdl.pacing import count_phase
from snn_rpn_hdl.stages import Pipeline, Stage, delay


def _sweep_signature(depth: int, stamp_bits: int) -> wiring.Signature:
    return wiring.Signature(
        {
            "now": Out(stamp_bits),  # the present tick
            "visits": Out(1),  # the sweep takes the place of an item on this clock
            "address": Out(range(depth)),  # of the neuron that it visits
            "clears": Out(1, init=1),  # this is the sweep after reset, which puts every neuron to rest
        }
    )


class NeuronBank(wiring.Component):
    """Neurons with a stored value and a stamp, updated one per `interval`. The layer supplies the arithmetic.

    An item enters in the layer's `start_stage`. The layer has `decay_clocks` to decay the stored value to the present
    tick, and then one clock to update it. Nothing decays within a tick, so only that last step is a loop.
    """

    def __init__(
        self,
        ram_type: type[Ram],
        *,
        depth: int,
        value_bits: int,
        stamp_bits: int,
        state: ShapeLike,
        start_stage: Stage,
        decay_clocks: int,
    ) -> None:
        ram = ram_type(depth, value_bits + stamp_bits)
        self.depth, self.stamp_bits, self.interval = depth, stamp_bits, ram.interval
        self.start_stage = start_stage
        addressed = start_stage.next()
        self.read_stage = addressed.after(ram.latency).next_if_fast()
        self.fetched_stage = self.read_stage.after(decay_clocks)
        self._memory = ForwardingMemory(ram, state, addressed, self.fetched_stage)
        self.update_stage, self.write_stage = self._memory.update_stage, self._memory.write_stage
        self.latency = self.write_stage - start_stage
        super().__init__(
            {
                "sweep": In(_sweep_signature(depth, stamp_bits)),  # from the layer's Sweeper
                # In `start_stage`:
                "valid": In(1),  # an item enters
                "address": In(range(depth)),  # of its neuron
                # In `read_stage`:
                "value": Out(value_bits),  # as it was stored
                "age": Out(stamp_bits),  # ticks since then
                "at_rest": Out(1),  # the age has reached the horizon, so the value counts for nothing
                # In `fetched_stage`:
                "fetched": In(state),  # the state now, going by `value` and `age`
                # In `update_stage`:
                "updating": Out(1),  # an item is here
                "update_address": Out(range(depth)),  # of its neuron
                "present": Out(state),  # `fetched`, unless an item still in flight has changed the neuron
                "updated": In(state),  # the state after this item
                "new_value": In(value_bits),  # the value that stands for that state
                "write": In(1),  # stores `new_value`, stamped with the present tick
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.memory = memory = self._memory
        pipe, sweep, value_bits = Pipeline(m), self.sweep, len(self.value)
        now = delay(m, sweep.now) if self.start_stage.fast_clock else sweep.now  # a copy close to this bank

        address = pipe.data(Mux(sweep.visits, sweep.address, self.address), self.start_stage)
        value = pipe.data(memory.stored[:value_bits], memory.stored_stage)
        age = pipe.data((now - memory.stored[value_bits:])[: self.stamp_bits], memory.stored_stage)
        swept = pipe.flag(sweep.visits, self.start_stage).at(self.update_stage)
        expired = pipe.data(sweep.clears | self.at_rest, self.read_stage).at(self.update_stage)
        m.d.comb += [
            memory.address.eq(address.at(memory.start_stage)),
            memory.shares.eq(pipe.flag(self.valid, self.start_stage).at(memory.start_stage)),
            self.value.eq(value.at(self.read_stage)),
            self.age.eq(age.at(self.read_stage)),
            self.at_rest.eq(self.age[-1]),
            memory.fetched.eq(self.fetched),
            self.updating.eq(memory.updating),
            self.update_address.eq(memory.update_address),
            self.present.eq(memory.present),
            memory.updated.eq(self.updated),
            # A sweep never decays anything, or the rounding would differ from the model's.
            memory.word.eq(Cat(Mux(swept, 0, self.new_value)[:value_bits], now[:-1], now[-1] ^ swept)),
            memory.write.eq(Mux(swept, expired, self.updating & self.write)),
        ]
        return m


class Sweeper(wiring.Component):
    """A layer's clock. After `tick` it waits for the pipeline to drain, steps `now`, and sweeps a slice of the neurons.

    Short stamps wrap. Each neuron is visited in fewer ticks than half their range, and an age past that half is
    set back to it, so no age ever wraps. After reset, one whole sweep clears every neuron.
    It serves `bank`, and any others of the same size and stages.
    """

    def __init__(self, bank: NeuronBank) -> None:
        self._depth, self._interval = bank.depth, bank.interval
        self._visit_phase = bank.start_stage.clock % bank.interval  # as for an item that the layer took in phase 0
        self._drain_clocks = bank.write_stage.clock
        self._slice = -(-bank.depth // (2 ** (bank.stamp_bits - 1) - 1))
        super().__init__(
            {
                "tick": In(1),  # the layer takes a TICK
                "open": Out(1),  # the layer may take an item
                "sweep": Out(_sweep_signature(bank.depth, bank.stamp_bits)),  # to the banks
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        sweep, phase = self.sweep, count_phase(m, self._interval)
        idle, draining, sweeping = Signal(), Signal(), Signal(init=1)
        # It counts down to -1, so that its sign marks the last step. For n steps it starts from n - 2.
        remaining = Signal(range(-1, max(self._depth, self._drain_clocks)), init=self._depth - 2)
        last = remaining[-1]
        m.d.comb += [
            self.open.eq(idle & (phase == 0)),
            sweep.visits.eq(sweeping & (phase == self._visit_phase)),
        ]

        with m.If(idle):
            m.d.sync += [idle.eq(~self.tick), draining.eq(self.tick), remaining.eq(self._drain_clocks - 2)]
        with m.If(draining | sweep.visits):
            m.d.sync += remaining.eq(remaining - 1)
        with m.If(draining & last):
            m.d.sync += [draining.eq(0), sweeping.eq(1), remaining.eq(self._slice - 2)]
            m.d.sync += [sweep.now.eq(sweep.now + 1), sweep.clears.eq(0)]
        with m.If(sweep.visits):
            m.d.sync += sweep.address.eq(Mux(sweep.address == self._depth - 1, 0, sweep.address + 1))
            with m.If(last):
                m.d.sync += [sweeping.eq(0), idle.eq(1)]
        return m
