"""Proofs of the serial link's blocks, and of the sensor's port."""

from fractions import Fraction
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from amaranth import Array, C, Cat, Mux, ResetInserter, Signal, Value

from snn_rpn_hdl import aer
from snn_rpn_hdl.link.buffers import Inbox, Outbox
from snn_rpn_hdl.link.commands import Interpreter
from snn_rpn_hdl.link.packets import PacketReceiver, PacketSender
from snn_rpn_hdl.link.uart import UartReceiver, UartTransmitter
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.link import Command, Tag
from snn_rpn_model.spec.packets import (
    CRC_BYTES,
    DELIMITER,
    ESCAPE,
    ESCAPE_FLIP,
    HEADER,
    HEADER_FIELDS,
    MIN_INPUT_BYTES,
    Flag,
    Packet,
    encode_packet,
)
from snn_rpn_model.spec.sensor_port import SensorPort
from snn_rpn_model.spec.words import Kind
from snn_rpn_sim.formal.properties import Proof, Properties, bounded
from snn_rpn_sim.formal.streams import (
    Items,
    assume_handshake,
    claim_counted,
    claim_handshake,
    claim_within,
    ever,
    items,
    moves,
)

BYTE_CLOCKS = 4  # the least that the receiver's blocks allow


def _assume_apart(p: Properties, valid: Value, clocks: int = BYTE_CLOCKS) -> None:
    recent = Signal(clocks - 1, name="recent")
    p.m.d.sync += recent.eq(Cat(valid, recent))
    p.assume(~(valid & recent.any()))


def _any_crc(p: Properties) -> Any:
    """Lets the CRC be anything. What holds then holds for the real one, which the prover gets lost in."""
    return patch("snn_rpn_hdl.link.packets._crc", return_value=SimpleNamespace(crc=p.any(32), match_detected=p.any()))


def _has_body(p: Properties, packets: Any) -> Value:
    """From a packet's first byte after the header until it `ends`."""
    had = Signal(name="had_body")
    p.m.d.sync += had.eq(packets.body.valid | (had & ~packets.ends))
    return had | packets.body.valid


def uart(p: Properties) -> None:
    """The receiver gives each byte that the transmitter takes."""
    bit_clocks = Fraction(9, 2)
    sender = p.add(UartTransmitter(bit_clocks))
    receiver = p.add(UartReceiver(bit_clocks), rx=sender.tx)
    owed = claim_counted(p, "bytes", items(sender.i), Items(receiver.o.valid, receiver.o.payload), capacity=2)
    claim_within(p, "a byte arrives", 50, owed, receiver.o.valid)


def receiver_forgets(p: Properties) -> None:
    """A twin gets the same bytes, but is reset at any delimiter. So no garbage before one affects what follows it."""
    used, wipes = p.add(PacketReceiver(), i=None), Signal(name="wipes")
    p.m.d.comb += [used.i.valid.eq(p.any() & ~p.was(used.i.valid)), used.i.payload.eq(p.any(8))]
    p.m.d.sync += wipes.eq(used.i.valid & (used.i.payload == DELIMITER) & p.any())
    twin = p.add(ResetInserter(wipes)(PacketReceiver()), i=None)
    p.m.d.comb += [twin.i.valid.eq(used.i.valid), twin.i.payload.eq(used.i.payload)]
    a, b, garbage_ends = used.o, twin.o, p.was(wipes)
    flags = [Cat(side.ends, side.body.valid) for side in (a, b)]
    p.claim("both find the same packets", flags[0] == flags[1], when=~garbage_ends)
    p.claim("they have the same header", a.header == b.header, when=_has_body(p, a) & ~garbage_ends)
    p.claim("they give the same verdict", a.sound == b.sound, when=p.was(a.header == b.header) & ~garbage_ends)
    p.claim("they have the same body", a.body.payload == b.body.payload, when=b.body.valid)
    p.cover("a body follows a damaged packet", b.body.valid & ever(p, garbage_ends & a.ends & ~a.sound))


def receiver_needs_a_body(p: Properties) -> None:
    """So a header that still holds garbage is never trusted."""
    with _any_crc(p):
        packets = p.add(PacketReceiver()).o
    p.claim("a sound packet has a body", _has_body(p, packets), when=packets.sound)
    p.cover("a packet is sound", packets.sound)


def receiver_finds(p: Properties) -> None:
    """After ten bytes of garbage and a delimiter, it finds a packet that the host encoded, escapes and all."""
    packet = Packet(Flag.DATA, ESCAPE, 0x1234, bytes([DELIMITER]))
    line = [*(p.any(8) for _ in range(10)), DELIMITER, *encode_packet(packet)]
    p.bound = len(line) * BYTE_CLOCKS + 1
    block, clock = p.add(PacketReceiver(), i=None), Signal(range(p.bound), name="clock")
    p.m.d.sync += clock.eq(clock + 1)
    p.m.d.comb += [block.i.valid.eq(clock % BYTE_CLOCKS == 0), block.i.payload.eq(Array(line)[clock // BYTE_CLOCKS])]
    ended, header = clock == (len(line) - 1) * BYTE_CLOCKS + 2, int.from_bytes(HEADER.pack(*packet[:3]), "little")
    p.claim("the packet is sound", block.o.sound & (block.o.header.as_value() == header), when=ended)
    p.cover("it follows a damaged packet", ended & ever(p, block.o.ends & ~block.o.sound))


def inbox(p: Properties) -> None:
    """It gives the payloads of the packets that it acknowledges, and nothing of the others."""
    m, block = p.m, Inbox(MIN_INPUT_BYTES)
    block._depth = depth = 8
    packets = p.add(block).packets
    body, length = packets.body, Signal(range(2 * depth), name="length")
    m.d.sync += length.eq(Mux(packets.ends, 0, length + (body.valid & ~length.all())))
    # What PacketReceiver promises.
    changes = packets.header.as_value() != p.past(packets.header)
    _assume_apart(p, body.valid | packets.ends | changes, clocks=2)
    p.assume(~(body.valid & packets.ends) & ~(changes & (body.valid | packets.ends | (length != 0))))
    p.assume(~body.valid | p.was(C(1), 2))
    p.assume(~packets.sound | (packets.ends & (length >= CRC_BYTES)))

    acknowledges = p.was(packets.sound) & (block.expected[0] != p.past(block.expected[0]))
    payload_bytes = p.past(length) - CRC_BYTES
    owed = Signal(range(2 * depth), name="owed")
    m.d.sync += owed.eq(owed + Mux(acknowledges, payload_bytes, 0) - moves(block.o))
    p.claim("no byte is repeated or made up", owed != 0, when=block.o.valid)
    claim_within(p, "a byte leaves", 3, owed != 0, block.o.valid)
    claim_handshake(p, block.o)

    place, following, ahead, followed = p.constant(2), Signal(), Signal.like(owed), Signal()
    with m.If(following):
        m.d.sync += [ahead.eq(ahead - moves(block.o)), following.eq(~(moves(block.o) & (ahead == 0)))]
    with m.Elif(body.valid & (length == place)):
        m.d.sync += followed.eq(body.payload[0])
    fresh = Signal()
    m.d.sync += fresh.eq(~following & (fresh | (body.valid & (length == place))))
    with m.If(acknowledges & fresh & ~following & (place < payload_bytes) & p.any()):
        m.d.sync += [following.eq(1), ahead.eq(owed + place - moves(block.o))]
    arrives = following & moves(block.o) & (ahead == 0)
    p.claim("each byte leaves in turn, unchanged", block.o.payload[0] == followed, when=arrives)
    p.cover("a second byte leaves", arrives & (place != 0))


def interpreter(p: Properties) -> None:
    """Each command in a stream of any bytes is carried out once."""
    m, config = p.m, Config()
    block = p.add(Interpreter(config))
    byte, command, left = block.i.payload, Signal(8, name="command"), Signal(range(5), name="left")
    now = Mux(left == 0, byte, command)
    operands = Mux(byte.matches(Command.TIME, Command.FLUSH), 0, 1)
    operands = Mux(byte == Command.VALUE, 4, Mux(byte.matches(Command.WRITE, Command.READ), 2, operands))
    remaining = Mux(left == 0, operands, left - 1)
    with m.If(moves(block.i)):
        m.d.sync += [command.eq(now), left.eq(remaining)]
    whole = moves(block.i) & (remaining == 0)
    kind = Mux(now == Command.TIME, Kind.TIME, Mux(now == Command.FLUSH, Kind.FLUSH, Kind.EVENT))
    gives_word = whole & ~now.matches(Command.VALUE, Command.WRITE, Command.READ)
    word = block.o.payload
    owed = claim_counted(
        p, "words", Items(gives_word, Cat(kind, byte[:2])), items(block.o, Cat(word.kind, word.x[:2])), 1
    )
    written = Items(block.bus.write, block.bus.address[:2])
    owed |= claim_counted(p, "writes", Items(whole & (now == Command.WRITE), byte[:2]), written, 1)
    owed |= claim_counted(p, "replies", Items(whole & (now == Command.READ), C(0)), items(block.replies, C(0)), 1)
    assume_handshake(p, block.i)
    claim_handshake(p, block.o)
    # A reply is whatever the bus reads while it waits.
    p.assume((block.bus.read_data == p.past(block.bus.read_data)) | ~p.was(block.replies.valid))
    claim_handshake(p, block.replies, "replies")
    p.assume(block.core_ready | ~ever(p, block.core_ready))
    done = moves(block.i) | moves(block.o) | moves(block.replies) | block.bus.write
    claim_within(
        p, "something moves", 8, owed | block.i.valid, done, block.o.ready & block.replies.ready & block.core_ready
    )


def sender(p: Properties) -> None:
    """Between a packet's header and its CRC come the words that were taken, each once."""
    with _any_crc(p):
        m, block = p.m, p.add(PacketSender())
    assume_handshake(p, block.i)
    claim_handshake(p, block.o)
    raw, escaped, place = block.o.payload, Signal(name="escaped"), Signal(2, name="place")
    with m.If(moves(block.o)):
        m.d.sync += escaped.eq(raw == ESCAPE)
    byte, ends = raw ^ Mux(escaped, ESCAPE_FLIP, 0), moves(block.o) & (raw == DELIMITER)
    arrives = moves(block.o) & (raw != ESCAPE) & ~ends
    m.d.sync += place.eq(place + arrives)
    completes = arrives & (place == 3)

    # A word is taken while its last byte waits, so the next word on the line to be completed must be that one.
    which, seen, taken, word_byte = (
        p.constant(2),
        Signal(8, name="seen"),
        Signal(name="taken"),
        Signal(8, name="word_byte"),
    )
    others = Signal(2, name="others")  # words in this packet that were not taken from `i`
    with m.If(arrives & (place == which)):
        m.d.sync += seen.eq(byte)
    with m.If(moves(block.i)):
        m.d.sync += [taken.eq(1), word_byte.eq(block.i.payload.word_select(which, 8))]
    with m.If(completes):
        m.d.sync += [taken.eq(0), others.eq(others + ~taken)]
    with m.If(ends):
        m.d.sync += others.eq(0)
    p.claim("a word is sent after the header and before the CRC", ~taken & (others == 1), when=moves(block.i))
    p.claim("a word is sent unchanged", Mux(which == 3, byte, seen) == word_byte, when=completes & taken)
    p.claim("a packet holds nothing else", (others == 2) & (place == 0), when=ends)
    p.claim("a packet ends after its CRC", others != 2, when=arrives)
    p.cover("a packet with a word ends", ends & ever(p, moves(block.i)))
    claim_within(p, "a byte is sent", 8, block.i.valid | taken, block.o.valid)


def outbox(p: Properties) -> None:
    """Undoing the tags gives back the frames' words and the replies. The host acknowledges, and never rewinds."""
    with patch.dict(HEADER_FIELDS, position=3):
        m, block = p.m, p.add(Outbox(2), frames=None, replies=None)
    for source in (block.frames, block.replies):
        # Two free bits of the top byte give words that look like tags, and words that do not.
        word = Cat(C(0, 24), p.any(), C(0), p.any().replicate(6), p.any())
        m.d.comb += [source.valid.eq(p.any()), source.payload.eq(word)]
        assume_handshake(p, source)
    header = block.packets.header
    p.assume(~block.packets.sound | (~header.flags.rewind & (header.position == block.position)))
    tagged, tag, top = Signal(name="tagged"), Signal(8, name="tag", init=Tag.PLAIN), block.o.payload[24:]
    is_tag = ~tagged & (top >= Tag.PLAIN)
    with m.If(moves(block.o)):
        m.d.sync += [tagged.eq(is_tag), tag.eq(Mux(is_tag, top, Tag.PLAIN))]
    frame, bit = block.frames.payload, block.o.payload[24]
    frames = items(block.o, Cat(bit, tag == Tag.LAST), ~is_tag & (tag != Tag.REPLY))
    owed = claim_counted(p, "frames", items(block.frames, Cat(frame.data[24], frame.last)), frames, capacity=3)
    replies = items(block.o, bit, ~is_tag & (tag == Tag.REPLY))
    owed |= claim_counted(p, "replies", items(block.replies, block.replies.payload[24]), replies, capacity=3)
    claim_handshake(p, block.o)
    claim_within(p, "a word leaves", 8, owed, block.o.valid, block.packets.sound)


def stamper(p: Properties) -> None:
    """Each column that the sensor sends leaves as one event, with its row, or is counted as dropped."""
    m = p.m
    with patch.object(aer, "LAP_BITS", 3):
        block = p.add(aer.AerStamper(SensorPort(2, 2), clock_hz=2e6, depth=2), listen=1)
    word, event = block.i.payload, block.o.payload
    _assume_apart(p, block.i.valid)
    p.assume(block.i.valid | (word.as_value() == p.past(word)))
    claim_handshake(p, block.o)
    owed = Signal(3, name="owed")
    drops, leaves = (
        p.was(C(1)) & (block.dropped[0] != p.past(block.dropped[0])),
        moves(block.o) & (event.kind == Kind.EVENT),
    )
    m.d.sync += owed.eq(owed + (block.i.valid & word.is_column) - drops - leaves)
    p.claim("none is repeated or made up", owed >= drops + leaves)
    p.claim("no more than 4 are inside", owed <= 4)
    claim_within(p, "an event leaves or is counted", 12, owed != 0, drops | moves(block.o), block.o.ready)
    p.cover("one is dropped, and a later one leaves", leaves & ever(p, drops))


PROOFS: dict[str, Proof] = {
    "uart": bounded(110, uart),
    "receiver-forgets": receiver_forgets,
    "receiver-needs-a-body": receiver_needs_a_body,
    "receiver-finds": receiver_finds,
    "inbox": bounded(30, inbox),
    "interpreter": interpreter,
    "outbox": bounded(18, outbox),
    "sender": sender,
    "stamper": bounded(24, stamper),
}
