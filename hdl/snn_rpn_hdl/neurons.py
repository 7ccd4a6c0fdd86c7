"""Timestamped neuron state, as both layers keep it."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.forwarding import ForwardingMemory
from snn_rpn_hdl.memories import Ram
from snn_rpn_hdl.pipeline import delay, delay_flag


def _sweep_signature(depth: int, stamp_bits: int) -> wiring.Signature:
    return wiring.Signature(
        {"now": Out(stamp_bits), "visits": Out(1), "address": Out(range(depth)), "clears": Out(1, init=1)}
    )


class Sweeper(wiring.Component):
    """A layer's clock. After `tick` it waits for the pipeline to drain, steps `now`, and sweeps a slice of the neurons.

    Short stamps wrap. Each neuron is visited in fewer ticks than half their range, and an age past that half is
    set back to it, so no age ever wraps. After reset, one whole sweep clears every neuron.
    The layer takes an item only while `open`, and must bring it to the neurons `lead_clocks` later.
    """

    def __init__(self, depth: int, stamp_bits: int, lead_clocks: int, drain_clocks: int, interval: int = 1) -> None:
        self._depth, self._lead_clocks, self._interval = depth, lead_clocks, interval
        self._drain_clocks = lead_clocks + drain_clocks
        self._slice = -(-depth // (2 ** (stamp_bits - 1) - 1))
        super().__init__({"tick": In(1), "open": Out(1), "sweep": Out(_sweep_signature(depth, stamp_bits))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sweep = self.sweep
        phase = Signal(range(self._interval))
        m.d.sync += phase.eq(phase + 1)
        idle, draining, sweeping = Signal(), Signal(), Signal(init=1)
        remaining = Signal(range(-1, max(self._depth, self._drain_clocks)), init=self._depth - 2)
        last = remaining[-1]
        m.d.comb += [
            self.open.eq(idle & (phase == 0)),
            sweep.visits.eq(sweeping & (phase == self._lead_clocks % self._interval)),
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


class NeuronBank(wiring.Component):
    """Neurons with a stored value and a stamp, updated one a clock. The layer supplies the arithmetic.

    An item enters with `valid` and `address`. Later, `value` is the neuron's stored value and `age` its age
    in ticks, whose top bit means that the neuron is at rest whatever its value. `settle_clocks` after that, the layer
    gives its state now, as `settled`. On the next clock, `update_stage` from the start, it turns `present` into
    `updated`, and gives `new_value` and `write`. Nothing decays within a tick, so only that last step is a loop.
    """

    def __init__(
        self, ram: type[Ram], depth: int, value_bits: int, stamp_bits: int, state: Any, settle_clocks: int, spare: int
    ) -> None:
        self._memory = ForwardingMemory(ram(depth, value_bits + stamp_bits), state, spare + settle_clocks, spare)
        self._settle_clocks, self._spare = settle_clocks, spare
        self.update_stage = 1 + self._memory.update_stage
        self.drain_clocks = 1 + self._memory.write_stage
        self.interval = self._memory.interval
        super().__init__(
            {
                "sweep": In(_sweep_signature(depth, stamp_bits)),
                "valid": In(1),
                "address": In(range(depth)),
                "value": Out(value_bits),
                "age": Out(stamp_bits),
                "settled": In(state),
                "updating": Out(1),
                "update_address": Out(range(depth)),
                "present": Out(state),
                "updated": In(state),
                "new_value": In(value_bits),
                "write": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.memory = memory = self._memory
        sweep, value_bits = self.sweep, len(self.value)
        now = delay(m, sweep.now, self._spare)  # a copy close to this bank
        swept = delay_flag(m, sweep.visits, self.update_stage)
        expired = delay(m, sweep.clears | self.age[-1], self._settle_clocks + 1)
        m.d.comb += [
            memory.address.eq(delay(m, Mux(sweep.visits, sweep.address, self.address))),
            memory.shares.eq(delay_flag(m, self.valid)),
            self.value.eq(delay(m, memory.stored[:value_bits], self._spare)),
            self.age.eq(delay(m, (now - memory.stored[value_bits:])[: len(now)], self._spare)),
            memory.settled.eq(self.settled),
            self.updating.eq(delay_flag(m, memory.shares, memory.update_stage)),
            self.update_address.eq(memory.update_address),
            self.present.eq(memory.present),
            memory.updated.eq(self.updated),
            # A sweep never decays anything, or the rounding would differ from the model's.
            memory.word.eq(Cat(Mux(swept, 0, self.new_value)[:value_bits], now[:-1], now[-1] ^ swept)),
            memory.write.eq(Mux(swept, expired, self.updating & self.write)),
        ]
        return m
