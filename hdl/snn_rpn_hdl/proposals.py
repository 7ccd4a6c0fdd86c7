"""Per frame: which neurons fired, and where in their cells there were more spikes than usual."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import subtract_or_zero
from snn_rpn_hdl.banking import Banking
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.fired_map import FiredMap
from snn_rpn_hdl.forwarding import ForwardingMemory
from snn_rpn_hdl.memories import BareRam, Ram
from snn_rpn_hdl.pacing import count_phase
from snn_rpn_hdl.restlessness import Restlessness
from snn_rpn_hdl.stages import delay_flag
from snn_rpn_hdl.stalls import StreamPipeline
from snn_rpn_hdl.tokens import Token, proposal_layout
from snn_rpn_hdl.wide_fired_map import WideFiredMap
from snn_rpn_model.spec.alarms import ALARM_BITS
from snn_rpn_model.spec.background import least_count_bits
from snn_rpn_model.spec.config import Config

CLOSE_CLOCKS = 2  # from taking a FRAME to ending a frame that needs no scan


class ProposalBuffer(wiring.Component):
    """One spike a clock. At a FRAME it gives the fired neurons in raster order, then an item with `ends_frame`.

    That read-out takes a clock per neuron, or none if the frame had no spike. On a large fabric it passes over the
    neurons that did not fire, and all banks of the counts are then wiped at once.
    """

    def __init__(self, config: Config, fabric: Fabric = FAST) -> None:
        self._config, self._fabric = config, fabric
        self._neuron_stage = fabric.entry.next_if_fast()  # holds a spike, or else a neuron that the scan gives
        self._proposal_stage = self._neuron_stage
        self._interval = 1
        if config.bins:
            counts = proposal_layout(config)["counts"].shape
            ram = fabric.count_ram(config.neurons, counts.size)
            self._counts = ForwardingMemory(ram, counts, start_stage=self._neuron_stage.next_if_fast())
            self._proposal_stage = self._counts.update_stage
            self._interval = ram.interval
        self._subtracts = config.adapts and config.bins > 0
        self._output_stage = self._proposal_stage.next() if self._subtracts else self._proposal_stage.next_if_fast()
        self.latency = CLOSE_CLOCKS + (self._output_stage - self._neuron_stage)  # of a frame with no spike
        self.latency += fabric.outlet_latency
        super().__init__(
            {
                "i": In(stream.Signature(Banking(config).token)),  # each turn of a spike, and frames
                "o": Out(stream.Signature(proposal_layout(config))),  # each frame's proposals, then its end
                "clearing": Out(1, init=1),  # the scan after reset is still under way
                "restless_frames": Out(ALARM_BITS),  # counts those in which neurons fired all over the layer
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        block, config, fabric = Module(), self._config, self._fabric
        scan = self._make_scan()
        pipe = fabric.pipeline(block, self.o, in_flight=self._output_stage.after(scan.latency) - fabric.entry)
        m, neuron_stage, offered = pipe.m, self._neuron_stage, self.i.payload
        m.submodules.fired = scan
        m.submodules.restlessness = restlessness = Restlessness(config, sparse=fabric.large)
        if isinstance(scan, WideFiredMap):
            m.d.comb += restlessness.stretch.eq(scan.stretch)
        m.d.comb += [
            self.clearing.eq(scan.clearing),
            restlessness.start.eq(scan.start),
            restlessness.valid.eq(scan.valid),
            restlessness.fired.eq(scan.fired),
            self.restless_frames.eq(restlessness.restless_frames),
        ]

        # Spikes that are counted, and the scan's neurons, must reach `neuron_stage` in phase 0.
        phase = count_phase(m, self._interval)
        m.d.comb += scan.step.eq(pipe.room & (phase == -scan.latency % self._interval))
        in_phase = (phase == -neuron_stage.clock % self._interval) | (self.i.valid & ~offered.first_turn)

        closing, had_spike, wiping = Signal(), Signal(), Signal()
        entering = pipe.take(self.i, ~closing & ~scan.busy & ~wiping & in_phase)
        token = pipe.data(offered, fabric.entry).at(neuron_stage)
        spike = pipe.flag(entering & (offered.kind == Token.SPIKE), fabric.entry).at(neuron_stage)
        takes_frame = entering & (offered.kind == Token.FRAME)
        took_frame = delay_flag(m, takes_frame)
        ends_frame = closing & ~took_frame & ~scan.busy
        m.d.sync += [
            closing.eq(takes_frame | (closing & ~ends_frame)),
            had_spike.eq(spike | (had_spike & ~took_frame)),
        ]
        m.d.comb += [scan.start.eq(took_frame & had_spike), scan.marks.eq(token.marks)]
        m.d.comb += [scan.marks[n].fired.eq(spike & token.marks[n].fired) for n in range(config.engines)]

        proposal, proposal_stage = Signal(proposal_layout(config)), self._proposal_stage
        if config.bins:
            counts = self._count(pipe, scan, spike & token.first_turn, token.cell, wiping)
            background = pipe.data((scan.least_count - 1)[: config.count_bits], neuron_stage).at(proposal_stage)
            for excess, count in zip(proposal.counts, counts, strict=True):
                m.d.comb += excess.eq(subtract_or_zero(count, background) if self._subtracts else count)
        m.d.comb += [
            proposal.ends_frame.eq(pipe.data(ends_frame, neuron_stage).at(proposal_stage)),
            proposal.column.eq(pipe.data(scan.column, neuron_stage).at(proposal_stage)),
            proposal.row.eq(pipe.data(scan.row, neuron_stage).at(proposal_stage)),
        ]
        gives = pipe.flag(scan.fired | ends_frame, neuron_stage)
        pipe.give(gives.at(self._output_stage), pipe.data(proposal, proposal_stage).at(self._output_stage))
        return block

    def _make_scan(self) -> FiredMap | WideFiredMap:
        word_bits = least_count_bits(self._config)
        if self._fabric.large:
            return WideFiredMap(self._config, word_bits)
        return FiredMap(self._config, word_bits=word_bits, ram_type=Ram if self._fabric.fast_clock else BareRam)

    def _count(
        self, pipe: StreamPipeline, scan: FiredMap | WideFiredMap, spike: Value, cell: data.View, wiping: Signal
    ) -> data.View:
        """A spike adds to two of its cell's counts, and the scan clears them. Returns them as they were before."""
        m, neuron_stage = pipe.m, self._neuron_stage
        m.submodules.counts = memory = self._counts
        if isinstance(scan, WideFiredMap):
            wiped = self._wipe_after(m, scan.busy, wiping)
            address = Mux(wiping, wiped, Mux(scan.busy, scan.neuron, cell.neuron))
        else:
            scanned = Signal.like(memory.address)  # the neuron that the scan gives, in raster order
            m.d.sync += scanned.eq(Mux(scan.busy, scanned + scan.valid, 0))
            address = Mux(scan.busy, scanned, cell.neuron)
        m.d.comb += [
            memory.address.eq(pipe.data(address, neuron_stage).at(memory.start_stage)),
            memory.shares.eq(pipe.flag(spike | scan.valid | wiping, neuron_stage).at(memory.start_stage)),
            memory.write_all.eq(pipe.data(wiping, neuron_stage).at(memory.update_stage)),
            memory.fetched.eq(memory.stored),
            memory.word.eq(memory.updated),
            memory.write.eq(memory.updating),
        ]

        decoding = memory.update_stage.previous()  # a bin waits as a number, in fewer registers
        bins = [pipe.data(which, neuron_stage).at(decoding) for which in (cell.bin_x, cell.bin_y)]
        decoded = pipe.data(Cat(which == n for which in bins for n in range(self._config.bins)), decoding)
        hits = decoded.at(memory.update_stage)
        clears = pipe.data(scan.valid | wiping, neuron_stage).at(memory.update_stage)
        with m.If(~clears):
            for n, count in enumerate(memory.present):
                m.d.comb += memory.updated[n].eq(_increment(count, hits[n] & ~count.all()))
        return memory.present

    def _wipe_after(self, m: Module, scanning: Value, wiping: Signal) -> Signal:
        """Drives `wiping`, and gives its address. It dwells on the last until the RAM has seen it."""
        memory = self._counts
        address, left = Signal.like(memory.address), Signal(range(-1, memory.bank_depth + memory.latency))
        with m.If(scanning):
            m.d.sync += [address.eq(0), left.eq(memory.bank_depth + memory.latency - 1)]
        with m.Elif(~left[-1]):
            m.d.sync += [address.eq(address + (address != memory.bank_depth - 1)), left.eq(left - 1)]
        m.d.comb += wiping.eq(~scanning & ~left[-1])
        return address


def _increment(count: Value, enable: Value) -> Value:
    """In plain logic, which merges with the forwarding mux where a carry chain could not."""
    return Cat(bit ^ (enable & count[:place].all()) for place, bit in enumerate(count))
