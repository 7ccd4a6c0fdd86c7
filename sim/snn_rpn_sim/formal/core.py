"""Proofs of the core's blocks."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

from amaranth import C, Cat, Mux, Signal

from snn_rpn_hdl.bit_refractory import BitRefractory, Waker
from snn_rpn_hdl.convolution import Convolution
from snn_rpn_hdl.fabric import COMPACT, FAST, Fabric
from snn_rpn_hdl.proposals import ProposalBuffer
from snn_rpn_hdl.record_writer import RecordWriter
from snn_rpn_hdl.refractory import Refractory
from snn_rpn_hdl.stalls import SkidBuffer
from snn_rpn_hdl.timebase import Timebase
from snn_rpn_hdl.tokens import Token
from snn_rpn_hdl.windows import WindowIndex
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.words import OUTPUT_BITS, POSITION_BITS, Kind, record_words
from snn_rpn_sim.formal.properties import Proof, Properties
from snn_rpn_sim.formal.streams import (
    Items,
    assume_handshake,
    claim_counted,
    claim_dyed,
    claim_flows,
    claim_handshake,
    claim_within,
    ever,
    items,
    moves,
    unstalled,
)


class _Tiny(Config):
    """Below the legal ranges, so that sweeps and scans take a few clocks."""

    def __post_init__(self) -> None:
        pass


def tiny(**changes: Any) -> Config:
    return replace(_Tiny(width=4, height=4, window=3, stride=2, bin_px=1, stamp_bits=2), **changes)


def timebase(p: Properties, fabric: Fabric) -> None:
    """Events inside the sensor leave as spikes, and each frame token comes with one number."""
    config = tiny(width=2, height=3)
    block = p.add(Timebase(config, fabric))
    word, token = block.i.payload, block.o.payload
    inside = (word.kind == Kind.EVENT) & (word.x < config.width) & (word.y < config.height)
    events = items(block.i, Cat(word.x[:1], word.y[:2]), inside)
    spikes = items(block.o, Cat(token.x, token.y), token.kind == Token.SPIKE)
    owed = claim_dyed(p, "events", events, spikes)
    claim_handshake(p, block.o)
    claim_handshake(p, block.frames, "frames")
    # Catching up with a stamp holds the input, and is left out of this bound.
    claim_within(p, "an event leaves", 3, owed, spikes.cross, block.i.ready, bound=None if fabric is COMPACT else 10)

    ends = block.o.valid & (token.kind == Token.FRAME)
    awaited = claim_counted(p, "numbers", Items(ends & block.o.ready, C(0)), items(block.frames, C(0)), capacity=1)
    p.assume(~block.frames.ready | awaited)  # as RecordWriter does
    p.claim("a frame's number is ready once its token has left", block.frames.valid, when=awaited)


def refractory(p: Properties, fabric: Fabric) -> None:
    """With no dead time, every item must pass."""
    block = p.add(
        Refractory(tiny(width=2, height=1, dead_time_ms=0, pixel_bits=4), fabric), dead_ticks=0, pixel_threshold=2
    )
    p.assume(block.i.payload.kind <= Token.FRAME)
    sides = (items(side, Cat(side.payload.x, side.payload.kind)) for side in (block.i, block.o))
    owed, runs = claim_dyed(p, "items", *sides), unstalled(p, block.o, fabric.fast_clock)
    claim_handshake(p, block.o)
    claim_within(p, "an item leaves", 13, owed, moves(block.o), runs, bound=None if fabric is COMPACT else 24)
    claim_within(p, "an item is taken", 13, block.i.valid, block.i.ready | moves(block.o), runs)


def _bit_layer(p: Properties, fabric: Fabric, dead_ticks: Any, **shape: int) -> Any:
    block = p.add(
        BitRefractory(tiny(dead_time_ms=0, **shape), replace(fabric, pixels_per_word=2)), dead_ticks=dead_ticks
    )
    p.assume(block.i.payload.kind <= Token.FRAME)
    return block


def bit_refractory(p: Properties, fabric: Fabric) -> None:
    """Every tick and frame passes, whatever the dead time. With none, so does every event."""
    block = _bit_layer(p, fabric, p.constant(2), width=2, height=2)
    p.assume((block.dead_ticks == 0) | (block.i.payload.kind != Token.SPIKE))
    sides = (items(side, Cat(side.payload.x, side.payload.kind)) for side in (block.i, block.o))
    owed, runs = claim_dyed(p, "items", *sides), unstalled(p, block.o, fabric.fast_clock)
    claim_handshake(p, block.o)
    claim_within(p, "an item leaves", 7, owed, moves(block.o), runs)
    claim_within(p, "an item is taken", 11, block.i.valid, block.i.ready | moves(block.o), runs)


def dead_pixel(p: Properties, fabric: Fabric) -> None:
    """Between two wakings of its word, a pixel fires on its first event and on no other."""
    block = _bit_layer(p, fabric, dead_ticks=2, width=2, height=2)
    waker, x, y = p.find(Waker), p.constant(1), p.constant(1)
    output = p.find(SkidBuffer).i if fabric.fast_clock else block.o  # the skid buffer has a proof of its own
    event, spike = (
        side.valid & (side.payload.kind == Token.SPIKE) & (side.payload.x == x) & (side.payload.y == y)
        for side in (block.i, output)
    )
    taken, dead, due = event & block.i.ready, Signal(), Signal(block.latency)
    with p.m.If(output.ready if fabric.fast_clock else output.ready | ~output.valid):
        p.m.d.sync += [dead.eq((dead | taken) & ~(waker.wakes & (waker.row == y))), due.eq(Cat(taken & ~dead, due))]
    p.claim("a pixel fires just when it was awake", spike == due[-1], bound=18 if fabric.fast_clock else None)
    p.cover("a dead pixel has an event", taken & dead)
    p.cover("a pixel fires again", spike & ever(p, spike & output.ready))


def waker(p: Properties) -> None:
    """Each word wakes after reset, again within the dead time, and from then on exactly once in a dead time."""
    m, config, dead_ticks = p.m, tiny(height=3, dead_time_ms=0), p.constant(2)
    block = p.add(Waker(config, words_per_row=2, interval=2), dead_ticks=dead_ticks)
    row, word, ticks = p.constant(2), p.constant(1), Signal(2)
    p.assume((dead_ticks != 0) & (row < config.height) & (block.open | ~block.tick))
    wakes = block.wakes & (block.row == row) & (block.word == word)
    m.d.sync += ticks.eq(Mux(wakes, 0, ticks + block.tick))
    in_step = ever(p, wakes & ~block.clearing)
    p.claim("no item is taken before a word is cleared", ever(p, wakes) & ~block.wakes, when=block.open)
    p.claim("no item is taken once a word is overdue", ticks < dead_ticks, when=block.open)
    p.claim("no word wakes early", ticks == dead_ticks, when=wakes & in_step)
    p.cover("a word wakes after the longest dead time", wakes & in_step & (ticks == 3))


def windows(p: Properties, fabric: Fabric) -> None:
    config = tiny(width=7, height=2, window=4, stride=3)
    block = p.add(WindowIndex(config, fabric))
    pixel, token = block.i.payload, block.o.payload
    p.assume(pixel.x < config.width)
    pixels = items(block.i, Cat(pixel.kind, (pixel.x // config.stride)[:2]))
    owed = claim_counted(p, "items", pixels, items(block.o, Cat(token.kind, token.x.last)), capacity=6)
    claim_flows(p, block, owed, 5, unstalled(p, block.o, fabric.fast_clock))


def convolution(p: Properties, fabric: Fabric, clocks: int, **shape: Any) -> Convolution:
    """Each spike leaves with its cell, and each frame; ticks end here."""
    config = tiny(**{"deviations": 0} | shape)
    block = p.add(Convolution(config, fabric))
    spike, token = block.i.payload, block.o.payload
    p.assume(spike.kind <= Token.FRAME)
    entering = items(block.i, Cat(spike.cell.bin_x, spike.kind), spike.kind != Token.TICK)
    leaving = items(block.o, Cat(token.cell.bin_x, token.kind), token.first_turn | (token.kind != Token.SPIKE))
    owed = claim_dyed(p, "items", entering, leaving)
    runs, latency = unstalled(p, block.o, fabric.fast_clock), 14 if fabric.fast_clock else 9
    # Marks that adapt would bring all the learner's arithmetic into the claim.
    held = Cat(token.kind, token.first_turn, token.cell) if config.adapts else token
    claim_handshake(p, SimpleNamespace(valid=block.o.valid, ready=block.o.ready, payload=held))
    claim_within(p, "an item leaves", latency, owed, leaving.cross, runs, bound=24)
    moving, bound = block.i.ready | leaving.cross, 32 if config.lateral else None
    claim_within(p, "an item is taken", clocks, block.i.valid, moving, runs, bound)
    return block


def proposals(p: Properties, fabric: Fabric) -> None:
    """Each frame ends once, and holds a neuron once if it was marked in that frame, or else not at all."""
    m, config = p.m, tiny(height=2, engines=1)
    block = p.add(ProposalBuffer(config, fabric))
    token, proposal = block.i.payload, block.o.payload
    p.assume((token.kind == Token.SPIKE) | (token.kind == Token.FRAME))
    neuron, marked, given = p.constant(1), Signal(), Signal()
    closes, mark = token.kind == Token.FRAME, token.marks[0]
    p.assume(mark.least_count != 0)  # as in every allowance
    with m.If(moves(block.i)):
        m.d.sync += marked.eq(~closes & (marked | (mark.fired & (mark.address == neuron))))
    gives = ~proposal.ends_frame & (proposal.column == neuron)
    with m.If(moves(block.o)):
        m.d.sync += given.eq(~proposal.ends_frame & (given | gives))
    p.claim("no neuron comes twice in a frame", ~given, when=block.o.valid & gives)
    p.cover("a frame holds the neuron", block.o.valid & proposal.ends_frame & given)
    ends = items(block.o, given, proposal.ends_frame)
    owed = claim_counted(p, "frames", items(block.i, marked, closes), ends, capacity=6)
    claim_flows(p, block, owed, 20, unstalled(p, block.o, fabric.fast_clock), ends.cross)


def records(p: Properties) -> None:
    """It holds nothing, so each input is taken on the clock that its last word leaves."""
    m, config = p.m, tiny(stride=6, window=6)
    block = p.add(RecordWriter(config))
    proposal, word, words = block.i.payload, block.o.payload, record_words(config)
    for source in (block.i, block.frames):
        assume_handshake(p, source)
    claim_handshake(p, block.o)
    sent = Signal(range(words + 1))
    m.d.sync += sent.eq(Mux(moves(block.i), 0, sent + moves(block.o)))
    record = Signal(words * OUTPUT_BITS)
    m.d.comb += record.eq(
        proposal.column | proposal.row << POSITION_BITS | proposal.counts.as_value() << 2 * POSITION_BITS
    )
    ends = proposal.ends_frame
    expected = Cat(Mux(ends, block.frames.payload, record.word_select(sent, OUTPUT_BITS)), ends)
    p.claim("each word is the next of its input", word.as_value() == expected, when=block.o.valid)
    p.claim("a word is offered just when there is one", block.o.valid == block.i.valid & (block.frames.valid | ~ends))
    p.claim("a proposal goes with its last word", moves(block.i) == moves(block.o) & (ends | (sent == words - 1)))
    p.claim("a number goes with its word", moves(block.frames) == moves(block.o) & ends)
    p.cover("a frame ends after a record", moves(block.frames) & ever(p, moves(block.i) & ~ends))


PROOFS: dict[str, Proof] = {
    "timebase-fast": partial(timebase, fabric=FAST),
    "timebase-compact": partial(timebase, fabric=COMPACT),
    "refractory-fast": partial(refractory, fabric=FAST),
    "refractory-compact": partial(refractory, fabric=COMPACT),
    "bit-refractory-fast": partial(bit_refractory, fabric=FAST),
    "bit-refractory-compact": partial(bit_refractory, fabric=COMPACT),
    "dead-pixel-fast": partial(dead_pixel, fabric=FAST),
    "dead-pixel-compact": partial(dead_pixel, fabric=COMPACT),
    "waker": waker,
    "windows-fast": partial(windows, fabric=FAST),
    "windows-compact": partial(windows, fabric=COMPACT),
    "convolution-fast": partial(convolution, fabric=FAST, clocks=18, engines=4),
    "convolution-compact": partial(convolution, fabric=COMPACT, clocks=12, engines=2),
    "convolution-lateral": partial(convolution, fabric=COMPACT, clocks=26, engines=1, lateral_weight=1),
    "proposals-fast": partial(proposals, fabric=FAST),
    "proposals-compact": partial(proposals, fabric=COMPACT),
    "records": records,
}
