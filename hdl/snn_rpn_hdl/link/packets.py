"""Bytes become checked packets, and packets bytes."""

from enum import IntEnum

from amaranth import Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc import Processor
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.link.uart import RECEIVED_BYTES
from snn_rpn_hdl.stages import delay, delay_flag
from snn_rpn_model.spec.packets import (
    CRC_BYTES,
    DELIMITER,
    ESCAPE,
    ESCAPE_FLIP,
    HEADER_FIELDS,
    MAX_PAYLOAD_BYTES,
    Flag,
)

FLAGS = data.StructLayout({name.lower(): 1 for name in Flag.__members__})
HEADER = data.StructLayout({**HEADER_FIELDS, "flags": FLAGS})
HEADER_BYTES = HEADER.size // 8
# `body` is the payload and then the CRC. Nothing may be trusted before `sound`, which comes with `ends`.
RECEIVED_PACKETS = wiring.Signature(
    {"header": Out(HEADER), "body": Out(RECEIVED_BYTES), "ends": Out(1), "sound": Out(1)}
)


def _crc(m: Module, restart: Value, valid: Value, byte: Value) -> Processor:
    crc = CRC32_ISO_HDLC(data_width=8).create()
    crc_reset = Signal()
    m.submodules.crc = ResetInserter(crc_reset)(crc)  # its own `start` costs a multiplexer per bit
    m.d.comb += [crc_reset.eq(restart), crc.valid.eq(valid), crc.data.eq(byte)]
    return crc


class PacketReceiver(wiring.Component):
    """Takes a byte in 4 clocks at most."""

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(RECEIVED_BYTES),  # as on the line
                "o": Out(RECEIVED_PACKETS),  # without escapes and delimiters
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, o, raw = Module(), self.o, self.i.payload
        escaped = Signal()
        with m.If(self.i.valid):
            m.d.sync += escaped.eq(raw == ESCAPE)
        byte = delay(m, raw ^ Mux(escaped, ESCAPE_FLIP, 0))
        valid = delay_flag(m, self.i.valid & (raw != ESCAPE) & (raw != DELIMITER))
        delimiter = delay_flag(m, self.i.valid & (raw == DELIMITER))
        crc = _crc(m, delimiter, valid, byte)

        seen = Signal(HEADER_BYTES + CRC_BYTES)  # a one for each byte so far
        with m.If(delimiter):
            m.d.sync += seen.eq(0)
        with m.Elif(valid):
            m.d.sync += seen.eq(Cat(1, seen))
        in_body = seen[HEADER_BYTES - 1]
        with m.If(valid & ~in_body):
            m.d.sync += o.header.eq(Cat(o.header.as_value()[8:], byte))
        m.d.comb += [o.body.valid.eq(valid & in_body), o.body.payload.eq(byte)]
        m.d.sync += [
            o.ends.eq(delimiter & seen[0]),
            o.sound.eq(delimiter & seen[-1] & delay(m, crc.match_detected) & ~o.header.flags.board),
        ]
        return m


class _Part(IntEnum):
    HEADER = 0
    PAYLOAD = 1
    CRC = 2
    DELIMITER = 3


class PacketSender(wiring.Component):
    """Sends a packet when there are words, or on a `prompt`. `header.position` must count the words taken.

    While `idle`, the position may jump.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "header": In(HEADER),  # for the next packet
                "i": In(stream.Signature(32)),  # words of payload
                "prompt": In(1),  # send a packet even if there are no words
                "idle": Out(1),  # between packets
                "o": Out(stream.Signature(8)),  # bytes as on the line
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        part, index = Signal(_Part), Signal(range(4))  # every part but the delimiter is made of 4-byte words
        byte, escapes, digests, prompted = Signal(8, reset_less=True), Signal(), Signal(), Signal()
        # Fed with its own low byte, the CRC's register shifts the next one down.
        crc = _crc(m, self.idle, digests, Mux(part == _Part.CRC, ~byte, byte))
        at_boundary = delay(m, self.header.position[: (MAX_PAYLOAD_BYTES // 4 - 1).bit_length()] == 0)
        m.d.comb += self.o.payload.eq(Mux(escapes, ESCAPE, byte))
        m.d.sync += self.i.ready.eq(0)

        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.idle.eq(1)
                with m.If(prompted | self.i.valid):
                    m.d.sync += [prompted.eq(0), part.eq(_Part.HEADER)]
                    m.next = "load"
            with m.State("load"):
                word = Mux(part == _Part.HEADER, self.header.as_value(), self.i.payload)
                m.d.sync += byte.eq(Mux(part == _Part.CRC, crc.crc[:8], word.word_select(index, 8)))
                m.d.sync += [index.eq(index + 1), self.i.ready.eq((part == _Part.PAYLOAD) & (index == 3))]
                m.next = "digest"
            with m.State("digest"):
                m.d.comb += digests.eq(1)
                m.d.sync += escapes.eq((byte == ESCAPE) | (byte == DELIMITER))
                m.next = "send"
            with m.State("send"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready & escapes):
                    m.d.sync += [escapes.eq(0), byte.eq(byte ^ ESCAPE_FLIP)]
                with m.Elif(self.o.ready):
                    m.next = "choose"
            with m.State("choose"):
                m.next = "load"
                with m.If(part == _Part.DELIMITER):
                    m.next = "idle"
                with m.Elif((index == 0) & (part == _Part.CRC)):
                    m.d.sync += [part.eq(_Part.DELIMITER), byte.eq(DELIMITER)]
                    m.next = "send"
                with m.Elif(index == 0):
                    goes_on = self.i.valid & ((part == _Part.HEADER) | ~at_boundary)
                    m.d.sync += part.eq(Mux(goes_on, _Part.PAYLOAD, _Part.CRC))
        with m.If(self.prompt):
            m.d.sync += prompted.eq(1)
        return m
