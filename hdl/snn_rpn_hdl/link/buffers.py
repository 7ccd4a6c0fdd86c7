"""The two buffers that make a lossy line carry every byte once, in order."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.link.packets import RECEIVED_PACKETS
from snn_rpn_hdl.ring import Ring
from snn_rpn_hdl.stages import delay, delay_flag
from snn_rpn_hdl.tokens import OUTPUT_WORD
from snn_rpn_model.spec.link import Tag
from snn_rpn_model.spec.packets import CRC_BYTES, HEADER_FIELDS, MAX_OUTPUT_WORDS, MIN_INPUT_BYTES


class Inbox(wiring.Component):
    """Gives the payload of each packet that is sound, is the one `expected`, and found room."""

    def __init__(self, depth_bytes: int) -> None:
        if depth_bytes < MIN_INPUT_BYTES:
            raise ValueError(f"the input buffer needs {MIN_INPUT_BYTES} bytes or more, not {depth_bytes}")
        self._depth = depth_bytes
        super().__init__(
            {
                "packets": In(RECEIVED_PACKETS),  # from the host
                "o": Out(stream.Signature(8)),  # the bytes of commands
                "expected": Out(HEADER_FIELDS["sequence"]),  # the sequence number of the next packet to take
                "missed": Out(1),  # commands before the last packet, or in it, were not taken
                "full": Out(1),  # from an overrun until the buffer is empty
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, packets = Module(), self.packets
        ring = Ring(m, 8, self._depth)
        checked, overrun = Signal.like(ring.written), Signal()
        in_turn = delay(m, packets.header.sequence == self.expected)
        late = delay(m, (packets.header.sequence - self.expected)[len(self.expected) - 1])
        wanted = packets.header.flags.data & in_turn & ~overrun
        m.d.comb += [
            ring.tail.eq(packets.body.payload),
            ring.put.eq(packets.body.valid & wanted & ring.room),
            ring.readable.eq(checked),
            ring.take.eq(self.o.valid & self.o.ready),
            self.o.valid.eq(ring.valid),
            self.o.payload.eq(ring.head),
        ]
        with m.If(packets.body.valid & wanted & ~ring.room):
            m.d.sync += [overrun.eq(1), self.full.eq(1)]
        with m.Elif(ring.empty):
            m.d.sync += self.full.eq(0)
        with m.If(packets.sound):
            m.d.sync += self.missed.eq(overrun | (~in_turn & ~late))
            with m.If(wanted):
                m.d.sync += [checked.eq(ring.written - CRC_BYTES), self.expected.eq(self.expected + 1)]
        with m.If(delay_flag(m, packets.ends)):
            m.d.sync += [ring.written.eq(checked), overrun.eq(0)]
        return m


class Outbox(wiring.Component):
    """Tags frames and replies, and keeps their words until the host has them. Takes a plain word in 2 clocks."""

    def __init__(self, depth_words: int) -> None:
        if depth_words > MAX_OUTPUT_WORDS:
            raise ValueError(f"the output buffer holds {MAX_OUTPUT_WORDS} words at most, not {depth_words}")
        self._depth = depth_words
        super().__init__(
            {
                "frames": In(stream.Signature(OUTPUT_WORD)),  # the core's words
                "replies": In(stream.Signature(32)),  # the values of registers
                "packets": In(RECEIVED_PACKETS),  # their headers tell what the host has
                "may_rewind": In(1),  # no packet is being sent
                "o": Out(stream.Signature(32)),  # tags and words for the host
                "position": Out(HEADER_FIELDS["position"]),  # the index of the next word on `o`
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, header = Module(), self.packets.header
        ring = Ring(m, 32, self._depth, len(self.position))
        self._fill(m, ring)
        received, rewinds = Signal.like(self.position), Signal()
        m.d.comb += [
            ring.kept.eq(received),
            ring.take.eq(self.o.valid & self.o.ready),
            self.o.valid.eq(ring.valid),
            self.o.payload.eq(ring.head),
            self.position.eq(ring.read),
        ]
        with m.If(rewinds & self.may_rewind):
            m.d.sync += [ring.read.eq(received), rewinds.eq(0)]
        with m.If(self.packets.sound):
            m.d.sync += received.eq(header.position)
            with m.If(header.flags.rewind):
                m.d.sync += rewinds.eq(1)
        return m

    def _fill(self, m: Module, ring: Ring) -> None:
        word, tag = Signal(32, reset_less=True), Signal(2, reset_less=True)
        free, tagged = Signal(init=1), Signal()
        replying = delay_flag(m, self.replies.valid & ~self.replies.ready)
        assert Tag.PLAIN == 0b1111_1100
        needs_tag = ~tagged & (tag.any() | word[-6:].all())
        m.d.comb += [
            self.frames.ready.eq(free & ~replying),
            self.replies.ready.eq(free & replying),
            ring.put.eq(~free & ring.room),
            ring.tail.eq(Cat(word[:24], Mux(needs_tag, Tag.PLAIN | tag, word[24:]))),
        ]
        with m.If(free):
            m.d.sync += [
                word.eq(Mux(replying, self.replies.payload, self.frames.payload.data)),
                tag.eq(Mux(replying, Tag.REPLY, Mux(self.frames.payload.last, Tag.LAST, Tag.PLAIN))),
                free.eq(~replying & ~self.frames.valid),
            ]
        with m.Elif(ring.room):
            m.d.sync += [tagged.eq(needs_tag), free.eq(~needs_tag)]
