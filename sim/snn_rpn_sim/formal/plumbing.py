"""Proofs of what all the blocks are made of: skid buffers, pipelines, queues and the forwarding memory."""

from functools import partial
from types import SimpleNamespace

from amaranth import Module, Mux, Signal
from amaranth.lib import stream

from snn_rpn_hdl.forwarding import ForwardingMemory
from snn_rpn_hdl.memories import BareRam, Ram, SinglePortRam
from snn_rpn_hdl.pacing import count_phase
from snn_rpn_hdl.ring import Ring
from snn_rpn_hdl.stages import Stage, delay, delay_flag
from snn_rpn_hdl.stalls import FreePipeline, SkidBuffer, StreamPipeline
from snn_rpn_sim.formal.properties import Proof, Properties
from snn_rpn_sim.formal.streams import claim_queue, ever, moves

WIDTH = 2


def skid_buffer(p: Properties) -> None:
    claim_queue(p, p.add(SkidBuffer(WIDTH)), capacity=1, clocks=0)


def _free_ends(p: Properties) -> SimpleNamespace:
    ends = SimpleNamespace(i=stream.Signature(WIDTH).create(), o=stream.Signature(WIDTH).create())
    p.m.d.comb += [ends.i.valid.eq(p.any()), ends.i.payload.eq(p.any(WIDTH)), ends.o.ready.eq(p.any())]
    return ends


def pipeline(p: Properties, skid: bool) -> None:
    ends, block = _free_ends(p), Module()
    p.m.submodules.block = block
    pipe, entry, output = StreamPipeline(block, ends.o, skid), Stage(0), Stage(2)
    pipe.give(pipe.flag(pipe.take(ends.i), entry).at(output), pipe.data(ends.i.payload, entry).at(output))
    claim_queue(p, ends, capacity=2 + skid, clocks=2)


def free_pipeline(p: Properties) -> None:
    """However long the output is held up, the queue has room for each item that reaches it."""
    block, ends = Module(), _free_ends(p)
    pipe, entry, output = FreePipeline(block, ends.o, in_flight=4), Stage(0), Stage(4)
    pipe.give(pipe.flag(pipe.take(ends.i), entry).at(output), pipe.data(ends.i.payload, entry).at(output))
    p.m.submodules.block = block
    p.claim("the queue never overflows", pipe.queue.w_rdy, when=pipe.queue.w_en)
    p.cover("the input is held up", ever(p, moves(ends.i)) & ~ends.i.ready)


def ring(p: Properties) -> None:
    ends, queue = _free_ends(p), Ring(p.m, WIDTH, depth=4)
    p.m.d.comb += [
        ends.i.ready.eq(queue.room),
        queue.put.eq(moves(ends.i)),
        queue.tail.eq(ends.i.payload),
        ends.o.valid.eq(queue.valid),
        queue.take.eq(moves(ends.o)),
        ends.o.payload.eq(queue.head),
    ]
    claim_queue(p, ends, capacity=4, clocks=3)
    p.cover("it fills", queue.full)


def forwarding_memory(p: Properties, ram: type[Ram], decay_clocks: int, fast_clock: bool) -> None:
    """Any item sees the last value that was given to its address, as it would in a memory with no latency."""
    start = Stage(0, fast_clock)
    m, memory = p.m, ForwardingMemory(ram(4, 1), 1, start, start.after(ram.latency + decay_clocks))
    p.add(memory, fetched=None, word=memory.updated, write=None)
    updating = delay_flag(m, memory.shares, memory.update_stage - start)
    m.d.comb += [memory.fetched.eq(delay(m, memory.stored, decay_clocks)), memory.write.eq(updating)]
    phase = count_phase(m, memory.interval)
    p.assume(~memory.shares | (phase == 0))

    watched, plain = p.constant(len(memory.address)), Signal()
    enters = memory.shares & (memory.address == watched)
    arrives = delay_flag(m, enters, memory.update_stage - start)
    with m.If(arrives):
        m.d.sync += plain.eq(memory.updated)
    p.claim("an item sees what a plain memory holds", memory.present == plain, when=arrives & ever(p, arrives))
    p.claim("an item that shares is seen to update", memory.updating == updating)
    p.claim("an item keeps its address", memory.update_address == watched, when=arrives)
    since = Signal(range(memory.latency + 2 * memory.interval + 1))
    m.d.sync += since.eq(Mux(arrives, 1, since + (since != 0)))
    for distance in range(memory.interval, memory.latency + memory.interval + 1, memory.interval):
        p.cover(f"an address returns after {distance} clocks", arrives & (since == distance))


PROOFS: dict[str, Proof] = {
    "skid-buffer": skid_buffer,
    "pipeline": partial(pipeline, skid=True),
    "pipeline-no-skid": partial(pipeline, skid=False),
    "pipeline-free": free_pipeline,
    "ring": ring,
    "forwarding": partial(forwarding_memory, ram=Ram, decay_clocks=0, fast_clock=True),
    "forwarding-deep": partial(forwarding_memory, ram=Ram, decay_clocks=5, fast_clock=True),
    "forwarding-bare": partial(forwarding_memory, ram=BareRam, decay_clocks=3, fast_clock=False),
    "forwarding-single-port": partial(forwarding_memory, ram=SinglePortRam, decay_clocks=0, fast_clock=False),
}
