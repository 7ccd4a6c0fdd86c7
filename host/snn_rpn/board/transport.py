"""Bytes to a board and words from it, each once and in order, over a line that may spoil any of them."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.packets import (
    BAUD,
    DELIMITER,
    HEADER_FIELDS,
    MAX_PAYLOAD_BYTES,
    Flag,
    Packet,
    PacketDecoder,
    encode_packet,
)

WINDOW_PACKETS = 24  # under way at once: 21 ms of the line, which outlasts an FTDI bridge's latency timer
LEAD_S = 0.004  # of writing ahead of the line. Acknowledgements queue behind that, while the board's buffer fills
READ_TIMEOUT_S = LEAD_S / 2  # that the port must have
POLL_S = 0.02
BYTE_S = 10 / BAUD
SILENCE_S = 3.0  # without a sound packet
STALL_S = 20.0  # of sound packets that bring nothing new


class LinkError(UserError):
    """The board is gone, or was reset."""


class Stalled(LinkError):
    """The board answers, but does not do what it was told."""


class Port(Protocol):
    @property
    def in_waiting(self) -> int: ...
    def read(self, size: int, /) -> bytes: ...
    def write(self, data: bytes, /) -> object: ...


def _ahead(theirs: int, ours: int, field: str) -> int:
    """The signed distance between two counts, of which the header holds the low bits."""
    half = 2 ** (HEADER_FIELDS[field] - 1)
    return (theirs - ours + half) % (2 * half) - half


class Transport:
    """Opens a session, which resets the board. The line is served only during calls, so there is no thread."""

    def __init__(self, port: Port, name: str, clock: Callable[[], float] = time.monotonic) -> None:
        self.name, self.clock, self._port = name, clock, port
        self._line_free_s = 0.0
        self.open()

    def open(self) -> None:
        """Starts a new session, and forgets all that was under way."""
        self.payload_bytes = MAX_PAYLOAD_BYTES  # of a packet, whose commands the board carries out all at once
        self.retries = 0  # times that either side had to send again
        self._decoder = PacketDecoder()
        self._unsent = bytearray()
        self._window: deque[bytes] = deque()  # payloads that the board has not yet confirmed
        self._confirmed = self._next = self._received_words = 0  # `_next` counts from the start of the window
        self._attempt = 0
        self._board_full = self._rewind = self._owes_packet = False
        self._silent_s = self._stalled_s = 0.0
        self._heard_noise = False
        self._insist(Flag.CLOSE, until_open=False)
        self._insist(Flag.OPEN, until_open=True)
        self._decoder.errors = 0  # the port was opened in the middle of who knows what

    @property
    def errors(self) -> int:
        """Damaged packets from the board."""
        return self._decoder.errors

    def send(self, data: bytes) -> None:
        self._unsent += data

    def exchange(self) -> bytes:
        """Writes what may be written, and returns the next whole words, if any come within `READ_TIMEOUT_S`."""
        self._write_due()
        words = b"".join(self._take(packet) for packet in self._read())
        self._write_due()
        return words

    def close(self) -> None:
        with suppress(LinkError):
            self._write(Packet(Flag.CLOSE, 0, 0))

    def _insist(self, flag: Flag, until_open: bool) -> None:
        self._owes_packet = True
        while True:
            if self._packet_is_due():
                self._write(Packet(flag, 0, 0), before=bytes([DELIMITER]))
            if any(
                bool(packet.flags & Flag.OPEN) == until_open and packet.sequence == packet.position == 0
                for packet in self._read()
            ):
                return

    def _packet_is_due(self) -> bool:
        """The board answers every packet, so one with no data shows up whatever was lost before it."""
        return self._owes_packet or self.clock() >= self._line_free_s + POLL_S

    def _write_due(self) -> None:
        while self._unsent and len(self._window) < WINDOW_PACKETS:
            self._window.append(bytes(self._unsent[: self.payload_bytes]))
            del self._unsent[: self.payload_bytes]
        while self._next < len(self._window) and not self._board_full and self._line_free_s < self.clock() + LEAD_S:
            self._write(self._packet(Flag.DATA, self._window[self._next]))
            self._next += 1
        if self._packet_is_due():
            self._write(self._packet())

    def _packet(self, flags: int = 0, payload: bytes = b"") -> Packet:
        flags |= self._attempt | Flag.REWIND * self._rewind
        self._rewind = False
        return Packet(flags, self._confirmed + self._next, self._received_words, payload)

    def _take(self, packet: Packet) -> bytes:
        if not packet.flags & Flag.OPEN:
            raise LinkError(f"{self.name}: the board was reset during the run; check its power and start again")
        confirmed = _ahead(packet.sequence, self._confirmed, "sequence")
        if not 0 <= confirmed <= len(self._window):
            return b""  # an old packet, repeated
        for _ in range(confirmed):
            self._window.popleft()
        self._confirmed, self._next = self._confirmed + confirmed, max(self._next - confirmed, 0)
        self._board_full = bool(packet.flags & Flag.FULL)

        gap_words = _ahead(packet.position, self._received_words, "position")
        words = packet.payload[-4 * gap_words :] if gap_words <= 0 else b""
        self._received_words += len(words) // 4
        self._owes_packet |= bool(words)
        if confirmed or words:
            self._stalled_s = 0

        # Until the board echoes an attempt, its packets still tell of the loss which that attempt puts right.
        if packet.flags & Flag.ATTEMPT == self._attempt and (gap_words > 0 or packet.flags & Flag.MISSED):
            self._attempt ^= Flag.ATTEMPT
            self._rewind, self._owes_packet = gap_words > 0, True
            self._next = 0 if packet.flags & Flag.MISSED else self._next
            self.retries += 1
        return words

    def _write(self, packet: Packet, before: bytes = b"") -> None:
        data = before + encode_packet(packet)
        with self._port_errors():
            self._port.write(data)
        self._line_free_s = max(self._line_free_s, self.clock()) + len(data) * BYTE_S
        self._owes_packet = False

    def _read(self) -> list[Packet]:
        start_s = self.clock()
        with self._port_errors():
            data = self._port.read(max(self._port.in_waiting, 1))
        packets = [packet for packet in self._decoder.decode(data) if packet.flags & Flag.BOARD]
        waited_s = min(self.clock() - start_s, POLL_S)  # any more is this machine's doing
        self._stalled_s += waited_s
        self._silent_s = 0 if packets else self._silent_s + waited_s
        self._heard_noise = not packets and (self._heard_noise or bool(data))
        if self._silent_s > SILENCE_S:
            fault = "sends nothing that makes sense" if self._heard_noise else "does not answer"
            raise LinkError(
                f"{self.name}: the board {fault}; check that this is its port, that it holds an snn-rpn bitstream, "
                f"and that the cable can carry {BAUD:,} baud"
            )
        if self._stalled_s > STALL_S:
            raise Stalled(f"{self.name}: the board answers, but nothing has got through for {STALL_S:g} s")
        return packets

    @contextmanager
    def _port_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LinkError(f"{self.name}: the port has failed; was the board unplugged? ({error})") from None
