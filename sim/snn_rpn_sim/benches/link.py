"""The link alone, from its two pins to the core's streams, with the codec as the host."""

from collections import deque
from fractions import Fraction
from typing import Any

import cocotb
import numpy as np

from snn_rpn_hdl.link.link import Link
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import EVENT
from snn_rpn_model.spec.link import (
    DESCRIPTION_ADDRESS,
    LINK_REGISTERS,
    CommandEncoder,
    WordSorter,
    read_command,
    write_command,
)
from snn_rpn_model.spec.packets import DELIMITER, ESCAPE, Flag, Packet, PacketDecoder, encode_packet
from snn_rpn_model.spec.words import InputEncoder
from snn_rpn_sim.testbench import Testbench

BIT_CLOCKS = Fraction(7, 2)
OUTPUT_WORDS = 16
SILENT_CLOCKS = 120  # more than the link takes to answer
DESCRIPTION = "a board"
CASES = {
    "346x260": (Config(width=346, height=260), lambda config: Link(config, BIT_CLOCKS, 512, OUTPUT_WORDS, DESCRIPTION))
}


class Host:
    def __init__(self, dut: Any) -> None:
        self.dut, self.bench = dut, Testbench(dut)
        self.core_stalled = False
        self.core_words: list[int] = []
        self.frame_words: deque[int] = deque()
        self.writes: list[tuple[int, int]] = []

    async def open(self) -> None:
        await self.bench.reset()
        assert await self.talk(Packet(Flag.OPEN, 0, 0)) == [Packet(Flag.BOARD | Flag.OPEN, 0, 0)]

    async def talk(self, *packets: Packet | bytes) -> list[Packet]:
        """Sends them, and returns what the link says until it falls silent."""
        data = b"".join(item if isinstance(item, bytes) else encode_packet(item) for item in packets)
        bits = [(0x200 | byte << 1) >> place & 1 for byte in data for place in range(10)]
        heard = bytearray()
        while len(heard) < len(bits) * BIT_CLOCKS + SILENT_CLOCKS or 0 in heard[-SILENT_CLOCKS:]:
            bit = len(heard) // BIT_CLOCKS
            self.dut.rx.value = bits[bit] if bit < len(bits) else 1
            await self._clock_as_the_core()
            heard.append(int(self.dut.tx.value))
        decoder, answer, start = PacketDecoder(), [], heard.find(0)
        while start >= 0:
            middles = [start + int((place + Fraction(1, 2)) * BIT_CLOCKS) for place in range(1, 10)]
            answer += decoder.decode(bytes([sum(heard[clock] << place for place, clock in enumerate(middles[:8]))]))
            start = heard.find(0, middles[8])
        assert not decoder.errors
        return answer

    async def _clock_as_the_core(self) -> None:
        dut = self.dut
        dut.o__ready.value = ready = not self.core_stalled and self.bench.random.random() < 0.5
        dut.core_ready.value = not self.core_stalled
        dut.frames__valid.value = bool(self.frame_words)
        dut.frames__payload.value = self.frame_words[0] if self.frame_words else 0
        await self.bench.settle()
        if ready and dut.o__valid.value:
            self.core_words.append(int(dut.o__payload.value))
        if self.frame_words and dut.frames__ready.value:
            self.frame_words.popleft()
        if dut.bus__write.value:
            self.writes.append((int(dut.bus__address.value), int(dut.bus__write_data.value)))
        await self.bench.edge()


@cocotb.test()
async def commands_are_carried_out_once_and_only_if_sound(dut: Any) -> None:
    host = Host(dut)
    await host.open()
    config, random = host.bench.config, host.bench.random
    pixels = [(345, 259), (ESCAPE, 0), (DELIMITER, 1), *((random.randrange(346), random.randrange(260)),) * 2]
    events = np.array([(2**31 + n // 2 * 5000, x, y, 0) for n, (x, y) in enumerate(pixels)], EVENT)
    commands = write_command(0x7FF, 0xF6F7F8F9) + CommandEncoder(config, 2**31).events(events)
    commands += read_command(LINK_REGISTERS["link_errors"].address)
    commands += b"".join(read_command(DESCRIPTION_ADDRESS + place) for place in (-1, 0, 6, 7))
    first, second = Packet(Flag.DATA, 0, 0, commands[:14]), Packet(Flag.DATA, 1, 0, commands[14:])

    assert await host.talk(encode_packet(first)[1:]) == []
    assert await host.talk(second) == [Packet(Flag.BOARD | Flag.OPEN | Flag.MISSED, 0, 0)]
    assert not host.writes
    sorter = WordSorter()
    sorter.feed(b"".join(packet.payload for packet in await host.talk(first, first, second)))
    assert host.writes == [(0x7FF, 0xF6F7F8F9)]
    host.bench.compare(host.core_words, InputEncoder(2**31).encode(events).tolist())
    assert sorter.replies == [1, 0, ord("a"), ord("d"), 0]


@cocotb.test()
async def words_are_kept_until_the_host_has_them(dut: Any) -> None:
    host = Host(dut)
    await host.open()
    frame = [0xFC000000, 0xFBF6F7FF, 0xFFFFFFFF, *(host.bench.random.getrandbits(31) for _ in range(OUTPUT_WORDS))]
    host.frame_words += [*frame[:-1], 1 << 32 | frame[-1]]
    first = b"".join(packet.payload for packet in await host.talk())
    assert len(first) == 4 * OUTPUT_WORDS
    again = await host.talk(Packet(Flag.REWIND, 0, OUTPUT_WORDS - 3))
    assert again[0].position == OUTPUT_WORDS - 3
    sorter = WordSorter()
    sorter.feed(first[:-12] + b"".join(packet.payload for packet in again))
    assert [words.tolist() for words in sorter.frames] == [frame]


@cocotb.test()
async def a_packet_that_finds_no_room_is_refused_whole(dut: Any) -> None:
    host = Host(dut)
    await host.open()
    host.core_stalled = True
    answers = await host.talk(*(Packet(Flag.DATA, n, 0, bytes(size)) for n, size in enumerate((255, 240, 30))))
    assert answers[-1] == Packet(Flag.BOARD | Flag.OPEN | Flag.MISSED | Flag.FULL, 2, 0)
    host.core_stalled, answers = False, []
    for _ in range(20):
        answers += await host.talk()
    assert [packet.flags & Flag.FULL for packet in answers] == [0]
    assert len(host.core_words) == (255 + 240) // 3
