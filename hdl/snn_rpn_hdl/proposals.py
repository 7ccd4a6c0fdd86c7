"""Per frame: which neurons fired, and where in their cells the refractory spikes fell."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.fired_map import FiredMap
from snn_rpn_hdl.forwarding import ForwardingMemory
from snn_rpn_hdl.memories import BareRam, Ram
from snn_rpn_hdl.pipeline import Pipeline, delay, delay_flag
from snn_rpn_hdl.tokens import Token, proposal_layout
from snn_rpn_model.spec.config import Config


class ProposalBuffer(wiring.Component):
    """One spike a clock. At a FRAME it gives the fired neurons in raster order, then an item with `ends_frame`.

    That read-out takes a clock per neuron, or none if the frame had no spike.
    """

    def __init__(self, config: Config, fabric: Fabric = FAST) -> None:
        self._config, self._fabric = config, fabric
        super().__init__(
            {"i": In(stream.Signature(Banking(config).token)), "o": Out(stream.Signature(proposal_layout(config)))}
        )

    def elaborate(self, platform: Any) -> Module:
        block, config = Module(), self._config
        spare = self._fabric.spare
        pipe = Pipeline(block, self.o, skid=spare)
        m = pipe.m
        m.submodules.fired = scan = FiredMap(config, ram=Ram if spare else BareRam)
        counts, phase = proposal_layout(config)["counts"].shape, Signal(0)
        if config.bins:
            ram = self._fabric.count_ram(config.x.neurons * config.y.neurons, counts.size)
            m.submodules.counts = memory = ForwardingMemory(ram, counts, settle_clocks=0, spare=spare)
            phase = Signal(range(ram.interval))  # spikes and the scan both reach the counts in phase 0
            m.d.sync += phase.eq(phase + 1)
            m.d.comb += scan.step.eq(phase == -scan.latency % ram.interval)

        closing, had_spike, offered = Signal(), Signal(), self.i.payload
        in_phase = (phase == -spare % 2 ** len(phase)) | (self.i.valid & ~offered.counts) if len(phase) else 1
        entering = pipe.take(self.i, ~closing & ~scan.busy & in_phase)
        token = delay(m, offered, spare)
        spike = delay_flag(m, entering & (offered.kind == Token.SPIKE), spare)
        frame = delay_flag(m, entering & (offered.kind == Token.FRAME))
        ends_frame = closing & ~frame & ~scan.busy
        m.d.sync += [
            closing.eq((entering & (offered.kind == Token.FRAME)) | (closing & ~ends_frame)),
            had_spike.eq(spike | (had_spike & ~frame)),
        ]
        m.d.comb += [scan.start.eq(frame & had_spike), scan.marks.eq(token.marks)]
        m.d.comb += [scan.marks[n].fired.eq(spike & token.marks[n].fired) for n in range(config.engines)]

        proposal, latency = Signal(proposal_layout(config)), 0
        if config.bins:
            latency = spare + memory.update_stage
            self._count(m, memory, scan, spike & token.counts, token.cell)
            m.d.comb += proposal.counts.eq(memory.present)
        m.d.comb += [
            proposal.ends_frame.eq(delay(m, ends_frame, latency)),
            proposal.column.eq(delay(m, scan.column, latency)),
            proposal.row.eq(delay(m, scan.row, latency)),
        ]
        pipe.give(delay_flag(m, scan.fired | ends_frame, latency + spare), delay(m, proposal, spare))
        return block

    def _count(self, m: Module, memory: ForwardingMemory, scan: FiredMap, spike: Value, cell: Any) -> None:
        """A spike adds to two of its cell's counts. The scan clears them, once they have been `present`."""
        spare, scanned = self._fabric.spare, Signal.like(memory.address)
        m.d.sync += scanned.eq(Mux(scan.busy, scanned + scan.valid, 0))
        m.d.comb += [
            memory.address.eq(delay(m, Mux(scan.busy, scanned, cell.neuron), spare)),
            memory.shares.eq(delay_flag(m, spike | scan.valid, spare)),
            memory.settled.eq(memory.stored),
            memory.word.eq(memory.updated),
            memory.write.eq(delay_flag(m, memory.shares, memory.update_stage)),
        ]
        latency = spare + memory.update_stage
        bins = [delay(m, which, latency - 1) for which in (cell.bin_x, cell.bin_y)]
        hits = delay(m, Cat(which == n for which in bins for n in range(self._config.bins)))
        with m.If(~delay(m, scan.valid, latency)):
            for n, count in enumerate(memory.present):
                m.d.comb += memory.updated[n].eq(_increment(count, hits[n] & ~count.all()))


def _increment(count: Value, enable: Value) -> Value:
    """In plain logic, which merges with the forwarding mux where a carry chain could not."""
    return Cat(bit ^ (enable & count[:place].all()) for place, bit in enumerate(count))
