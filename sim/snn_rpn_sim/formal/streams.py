"""The rules of a stream, and of a block that passes items from one to another."""

from typing import Any, NamedTuple

from amaranth import Cat, Mux, Signal, Value

from snn_rpn_sim.formal.properties import Properties


def moves(stream: Any) -> Value:
    return stream.valid & stream.ready


def _steady(p: Properties, stream: Any) -> Value:
    stalled = p.was(stream.valid & ~stream.ready)
    return ~stalled | (stream.valid & (Value.cast(stream.payload) == p.past(stream.payload)))


def assume_handshake(p: Properties, stream: Any) -> None:
    p.assume(_steady(p, stream))


def claim_handshake(p: Properties, stream: Any, name: str = "o") -> None:
    p.claim(f"{name} holds its item until it is taken", _steady(p, stream))
    p.cover(f"{name} is taken after a stall", p.was(stream.valid & ~stream.ready) & stream.ready)


class Items(NamedTuple):
    """One side of a block: when an item crosses it, and what the block must keep of that item."""

    cross: Value
    value: Any


def claim_counted(p: Properties, name: str, entering: Items, leaving: Items, capacity: int) -> Value:
    """Each item that enters leaves at most once, in turn and unchanged. Returns whether any is still owed.

    The prover picks one item to follow, which stands for them all.
    """
    (enters, sent), (leaves, received) = entering, leaving
    owed, ahead = Signal(range(capacity + 2), name="owed"), Signal(range(capacity + 2), name="ahead")
    following, followed = Signal(name="following"), Signal(len(Value.cast(sent)), name="followed")
    picks = ~following & enters & p.any()
    place, item = Mux(following, ahead, owed), Mux(following, followed, sent)
    arrives = (following | picks) & leaves & (place == 0)
    p.m.d.sync += [
        owed.eq(owed + enters - leaves),
        following.eq((following | picks) & ~arrives),
        followed.eq(item),
        ahead.eq(place - leaves),
    ]
    p.claim(f"{name}: none is repeated or made up", (owed != 0) | enters, when=leaves)
    p.claim(f"{name}: no more than {capacity} are inside", owed <= capacity)
    p.claim(f"{name}: each leaves in turn, unchanged", Value.cast(received) == item, when=arrives)
    p.cover(f"{name}: a second one leaves", arrives & ever(p, leaves))
    return owed != 0


def claim_dyed(p: Properties, name: str, entering: Items, leaving: Items) -> Value:
    """The same for a pipeline too deep for the prover to count. Bit 0 of an item must only be carried, never used.

    The prover dyes that bit in one item, which must leave once; or in all from some item on, which must leave last.
    """
    (enters, sent), (leaves, received) = entering, leaving
    dyes_the_rest, first = p.constant(1), Signal(len(sent), name="first")
    entered, left = ever(p, enters & sent[0]), ever(p, leaves & received[0])
    p.assume(Mux(enters, ~entered | (sent[0] == dyes_the_rest), ~sent[0]))
    with p.m.If(~entered):
        p.m.d.sync += first.eq(sent)
    p.claim(f"{name}: none is made up", ever(p, enters) & (entered | ~received[0]), when=leaves)
    p.claim(f"{name}: none is repeated or overtaken", received[0] == dyes_the_rest, when=leaves & left)
    p.claim(f"{name}: each leaves unchanged", received == first, when=leaves & received[0] & ~left & ~dyes_the_rest)
    p.cover(f"{name}: a second dyed one leaves", leaves & left & received[0])
    return entered & ~left & ~dyes_the_rest


def claim_within(
    p: Properties, name: str, clocks: int, waiting: Value, done: Value, unhindered: Any = 1, bound: int | None = None
) -> None:
    """No more than so many `unhindered` clocks are spent `waiting` before something is `done`."""
    waited = Signal(clocks + 1, name="waited")  # a bit for each clock, which is easier on the prover than a count
    p.m.d.sync += waited.eq(Mux(waiting & ~done, Mux(unhindered, Cat(1, waited), waited), 0))
    p.claim(f"{name} within {clocks} clocks", ~waited[-1], bound=bound)


def ever(p: Properties, flag: Value) -> Signal:
    """Whether the flag was high on an earlier clock since reset."""
    seen = Signal(name="seen")
    p.m.d.sync += seen.eq(seen | flag)
    return seen


def items(stream: Any, value: Any = None, counts: Any = 1) -> Items:
    return Items(moves(stream) & counts, stream.payload if value is None else value)


def unstalled(p: Properties, stream: Any, skid: int = 0) -> Value:
    """Whether the pipeline behind a stream should move. A skid buffer passes a stall back a clock later."""
    return ~p.was(stream.valid & ~stream.ready, skid)


def claim_flows(p: Properties, block: Any, owed: Value, clocks: int, unhindered: Value, leaves: Any = None) -> None:
    """The output's handshake; and no item inside or on offer waits over so many `unhindered` clocks for one to move."""
    leaves = moves(block.o) if leaves is None else leaves
    claim_handshake(p, block.o)
    claim_within(p, "an item leaves", clocks, owed, leaves, unhindered)
    claim_within(p, "an item is taken", clocks, block.i.valid, block.i.ready | leaves, unhindered)


def claim_queue(p: Properties, block: Any, capacity: int, clocks: int, unhindered: Any = 1) -> None:
    """The whole contract of a block that passes every item on as it is."""
    owed = claim_counted(p, "items", items(block.i), items(block.o), capacity)
    claim_flows(p, block, owed, clocks, block.o.ready & unhindered)
