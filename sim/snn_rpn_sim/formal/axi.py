"""Proofs of the exported IP's blocks."""

from types import SimpleNamespace
from typing import Any

from amaranth import C, Cat, Signal
from amaranth.lib import data

from snn_rpn_hdl.axi.evt2 import Evt2Decoder
from snn_rpn_hdl.axi.intake import Reception
from snn_rpn_hdl.axi.lite import LiteBridge
from snn_rpn_hdl.axi.origin import OriginFinder
from snn_rpn_hdl.axi.register_slice import RegisterSlice
from snn_rpn_hdl.fifo import ShortFifo
from snn_rpn_hdl.time_guard import TimeGuard
from snn_rpn_model.spec.axi import EVT2_PIXEL_FIELDS, INPUT_FORMATS, Evt2Type, InputPort
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.time_guard import Stamp
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.formal.properties import Proof, Properties, bounded
from snn_rpn_sim.formal.streams import (
    Items,
    assume_handshake,
    claim_counted,
    claim_flows,
    claim_handshake,
    claim_queue,
    claim_within,
    ever,
    items,
    moves,
)


def register_slice(p: Properties) -> None:
    block = p.add(RegisterSlice(2))
    claim_queue(p, block, capacity=2, clocks=1, unhindered=p.was(block.open))


def evt2(p: Properties) -> None:
    """Time words pass, and so do the events after the first of them."""
    block = p.add(Evt2Decoder(INPUT_FORMATS["evt2"]))
    assume_handshake(p, block.i)
    word, given = data.View(data.StructLayout(EVT2_PIXEL_FIELDS), block.i.payload), block.o.payload
    is_time, is_event = word.type == Evt2Type.TIME_HIGH, word.type.matches(Evt2Type.OFF, Evt2Type.ON)
    words = items(block.i, Cat(is_time, word.x[:2]), is_time | (is_event & ever(p, moves(block.i) & is_time)))
    owed = claim_counted(p, "words", words, items(block.o, Cat(given.kind == Kind.TIME, given.x[:2])), capacity=2)
    claim_flows(p, block, owed, 1, block.o.ready)


def reception(p: Properties) -> None:
    """Words pass, and a flush comes out once, behind the words taken before it."""
    block = p.add(Reception(InputPort()))
    given = block.o.payload
    p.assume(data.View(given.shape(), block.i.payload).kind != Kind.FLUSH)
    p.assume(~(block.flush & block.flushing))  # a second flush joins the first
    flushes = given.kind == Kind.FLUSH
    words = items(block.o, given.as_value()[:2], ~flushes)
    owed = claim_counted(p, "words", items(block.i, block.i.payload[:2]), words, capacity=2)
    due = claim_counted(p, "flushes", Items(block.flush, C(0)), items(block.o, C(0), flushes), capacity=1)
    p.claim("a flush overtakes no word", ~owed, when=block.o.valid & flushes)
    claim_flows(p, block, owed | due, 3, block.o.ready & block.open & p.was(block.open))


def short_fifo(p: Properties) -> None:
    block, inside = p.add(ShortFifo(2, depth=4)), Signal(3)
    p.m.d.sync += inside.eq(inside + block.i.valid - moves(block.o))
    p.assume(~block.i.valid | (inside < 4))
    owed = claim_counted(p, "items", items(block.i), items(block.o), capacity=4)
    claim_flows(p, block, owed, 1, block.o.ready)


def time_guard(p: Properties) -> None:
    """Whatever the stamps say, no event is lost, repeated or overtaken."""
    block = p.add(TimeGuard(Config(), Stamp(high_bits=4, low_bits=0, wrap_bits=3)), frame_us=3)
    taken, given = (items(end, end.payload.x[:1], end.payload.kind == Kind.EVENT) for end in (block.i, block.o))
    claim_counted(p, "events", taken, given, capacity=7)
    claim_handshake(p, block.o)


def origin(p: Properties) -> None:
    """Only time words before the start are dropped."""
    block = p.add(OriginFinder(Config()))
    word = block.i.payload
    p.assume((word.kind <= Kind.FLUSH) & (block.given | ~p.was(block.given)))
    kept = (word.kind != Kind.TIME) | block.started
    assume_handshake(p, block.i)
    claim_handshake(p, block.o)
    claim_handshake(p, block.origin, "origin")
    p.claim("a word is given just when it is taken", moves(block.o) == moves(block.i) & kept)
    p.claim("a word is unchanged", block.o.payload == word)
    p.claim("there is one origin", ~ever(p, moves(block.origin)), when=block.origin.valid)
    claim_within(p, "a word is taken", 44, block.i.valid, block.i.ready, block.o.ready & block.origin.ready)


def lite(p: Properties) -> None:
    """Each request reaches the bus once, and gets one response."""
    block = p.add(LiteBridge())

    def channel(name: str, *payload: str) -> Any:
        valid, ready, *parts = (getattr(block, name + part) for part in ("valid", "ready", *payload))
        return SimpleNamespace(valid=valid, ready=ready, payload=Cat(parts))

    aw, w, ar = channel("aw", "addr"), channel("w", "data", "strb"), channel("ar", "addr")
    b, r = channel("b", "resp"), channel("r", "data", "resp")
    for request in (aw, w, ar):
        assume_handshake(p, request)
    p.claim("an address and its data are taken together", moves(aw) == moves(w))
    writes = items(aw, Cat(block.awaddr[2:4], block.wdata[:2], block.wstrb.all()))
    written = Items(
        block.bus.write | block.partial, Cat(block.bus.address[:2], block.bus.write_data[:2], block.bus.write)
    )
    claim_counted(p, "writes", writes, written, capacity=1)
    claim_counted(p, "reads", items(ar, block.araddr[2:4]), Items(block.read, block.bus.address[:2]), capacity=1)
    for name, request, response, asks in (("b", aw, b, aw.valid & w.valid), ("r", ar, r, ar.valid)):
        claim_handshake(p, response, name)
        owed = claim_counted(p, name, items(request, C(0)), items(response, C(0)), capacity=1)
        p.claim(f"{name} comes after its request", owed, when=response.valid)
        claim_within(p, f"{name} comes", 8, owed | asks, moves(response), response.ready)


PROOFS: dict[str, Proof] = {
    "register-slice": register_slice,
    "evt2": evt2,
    "reception": reception,
    "short-fifo": short_fifo,
    "time-guard": bounded(22, time_guard),
    "origin": origin,
    "axi-lite": lite,
}
