"""The serial link's packets, which have one form in both directions. docs/link.md explains the protocol."""

import struct
import zlib
from enum import IntFlag
from typing import NamedTuple

BAUD = 3_000_000
# No pixel of a 240×180 sensor holds either byte, so its events are never escaped.
DELIMITER = 0xF6
ESCAPE = 0xF7
ESCAPE_FLIP = 0x20
HEADER_FIELDS = {"flags": 8, "sequence": 8, "position": 16}  # from bit 0 up
HEADER = struct.Struct("<BBH")
CRC_BYTES = 4
MAX_PAYLOAD_BYTES = 256
MIN_INPUT_BYTES = 2 * MAX_PAYLOAD_BYTES  # of a board's buffer: one packet arrives while another is carried out
MAX_OUTPUT_WORDS = 2 ** (HEADER_FIELDS["position"] - 2)  # so that a position ahead is never taken for one behind


class Flag(IntFlag):
    ATTEMPT = 1  # the host flips it when it starts to put a loss right, and the board echoes it
    OPEN = 2  # host: start a session; board: one is running
    CLOSE = 4  # host: end the session, which resets the core, the buffers and the counters
    DATA = 8  # host: the packet holds commands, and uses up its sequence number
    REWIND = 16  # host: send again from `position`
    MISSED = 32  # board: commands before the last packet, or in it, were not taken
    FULL = 64  # board: send no commands for now
    BOARD = 128  # tells the board's packets from an echo


class Packet(NamedTuple):
    flags: int
    sequence: int  # host: of this packet, or of the next with DATA; board: the one it waits for
    position: int  # in the board's stream of words. Host: the first that it lacks; board: the first in the payload
    payload: bytes = b""


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(CRC_BYTES, "little")


_ESCAPES = [(bytes([byte]), bytes([ESCAPE, byte ^ ESCAPE_FLIP])) for byte in (ESCAPE, DELIMITER)]


def encode_packet(packet: Packet) -> bytes:
    sequence, position = (getattr(packet, name) % 2 ** HEADER_FIELDS[name] for name in ("sequence", "position"))
    body = HEADER.pack(packet.flags, sequence, position) + packet.payload
    body += _checksum(body)
    for plain, escaped in _ESCAPES:
        body = body.replace(plain, escaped)
    return body + bytes([DELIMITER])


class PacketDecoder:
    """Finds the sound packets in bytes that come in pieces of any size, and counts the others."""

    def __init__(self) -> None:
        self.errors = 0
        self._unfinished = b""

    def decode(self, data: bytes) -> list[Packet]:
        *finished, self._unfinished = (self._unfinished + data).split(bytes([DELIMITER]))
        packets = []
        for body in filter(None, finished):
            for plain, escaped in reversed(_ESCAPES):
                body = body.replace(escaped, plain)
            body, checksum = body[:-CRC_BYTES], body[-CRC_BYTES:]
            if len(body) >= HEADER.size and checksum == _checksum(body):
                packets.append(Packet._make((*HEADER.unpack_from(body), body[HEADER.size :])))
            else:
                self.errors += 1
        return packets
