"""Per frame: which neurons fired, and where in their cells the refractory spikes fell."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.fired_map import FiredMap
from snn_rpn_hdl.forwarding import ForwardingMemory
from snn_rpn_hdl.memories import BankedRam, RamFactory
from snn_rpn_hdl.pipeline import Pipeline, delay, delay_flag
from snn_rpn_hdl.tokens import Token, proposal_layout
from snn_rpn_model.spec.config import Config


class ProposalBuffer(wiring.Component):
    """One spike a clock. At a FRAME it gives the fired neurons in raster order, then an item with `ends_frame`.

    That read-out takes a clock per neuron, or none if the frame had no spike.
    """

    def __init__(self, config: Config, ram: RamFactory = BankedRam) -> None:
        self._config, self._ram = config, ram
        super().__init__(
            {"i": In(stream.Signature(Banking(config).token)), "o": Out(stream.Signature(proposal_layout(config)))}
        )

    def elaborate(self, platform: Any) -> Module:
        block, config = Module(), self._config
        pipe = Pipeline(block, self.o)
        m = pipe.m
        m.submodules.fired = scan = FiredMap(config)

        closing, had_spike = Signal(), Signal()
        entering = pipe.take(self.i, ~closing & ~scan.busy)
        token = delay(m, self.i.payload)
        spike = delay_flag(m, entering & (self.i.payload.kind == Token.SPIKE))
        frame = delay_flag(m, entering & (self.i.payload.kind == Token.FRAME))
        ends_frame = closing & ~frame & ~scan.busy
        m.d.sync += [
            closing.eq((entering & (self.i.payload.kind == Token.FRAME)) | (closing & ~ends_frame)),
            had_spike.eq(spike | (had_spike & ~frame)),
        ]
        m.d.comb += [scan.start.eq(frame & had_spike), scan.marks.eq(token.marks)]
        m.d.comb += [scan.marks[n].fired.eq(spike & token.marks[n].fired) for n in range(config.engines)]

        proposal, latency = Signal(proposal_layout(config)), 0
        if config.bins:
            latency = self._count(m, scan, spike & token.counts, token.cell, proposal.counts)
        m.d.comb += [
            proposal.ends_frame.eq(delay(m, ends_frame, latency)),
            proposal.column.eq(delay(m, scan.column, latency)),
            proposal.row.eq(delay(m, scan.row, latency)),
        ]
        pipe.give(delay_flag(m, scan.fired | ends_frame, latency + 1), delay(m, proposal))
        return block

    def _count(self, m: Module, scan: FiredMap, spike: Value, cell: Any, counts: Any) -> int:
        """Counts spikes. The scan takes the counts out instead, into `counts`; returns how many clocks later."""
        config = self._config
        layout: data.ArrayLayout = counts.shape()
        ram = self._ram(config.x.neurons * config.y.neurons, layout.size)
        m.submodules.counts = memory = ForwardingMemory(ram, layout, settle_clocks=0)
        scanned = Signal.like(memory.address)
        m.d.sync += scanned.eq(Mux(scan.valid, scanned + 1, 0))
        m.d.comb += [
            memory.address.eq(delay(m, Mux(scan.valid, scanned, cell.neuron))),
            memory.shares.eq(delay_flag(m, spike | scan.valid)),
            memory.settled.eq(memory.stored),
            memory.word.eq(memory.updated),
            memory.write.eq(delay_flag(m, memory.shares, memory.update_stage)),
            counts.eq(memory.present),
        ]
        bins = [delay(m, which, memory.update_stage) for which in (cell.bin_x, cell.bin_y)]
        hits = delay(m, Cat(which == n for which in bins for n in range(config.bins)))
        with m.If(~delay(m, scan.valid, memory.update_stage + 1)):
            for n, count in enumerate(memory.present):
                m.d.comb += memory.updated[n].eq(_increment(count, hits[n] & ~count.all()))
        return memory.update_stage + 1


def _increment(count: Value, enable: Value) -> Value:
    """In plain logic, which merges with the forwarding mux where a carry chain could not."""
    return Cat(bit ^ (enable & count[:place].all()) for place, bit in enumerate(count))
