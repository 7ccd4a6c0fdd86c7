import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import EVENT
from snn_rpn_model.spec.link import LINK_REGISTERS, CommandEncoder, WordSorter, pixel_bytes
from snn_rpn_model.spec.packets import DELIMITER, ESCAPE, ESCAPE_FLIP, Packet, PacketDecoder, encode_packet
from snn_rpn_model.spec.registers import REGISTERS

AWKWARD_BYTES = st.sampled_from([DELIMITER, ESCAPE, DELIMITER ^ ESCAPE_FLIP, ESCAPE ^ ESCAPE_FLIP, 0])
BYTES = AWKWARD_BYTES | st.integers(0, 255)
PACKETS = st.builds(Packet, BYTES, BYTES, st.integers(0, 2**16 - 1), st.lists(BYTES).map(bytes))


@given(st.lists(PACKETS), st.integers(1, 20))
def test_packets_survive_being_cut_anywhere(packets, piece):
    line, decoder = b"".join(map(encode_packet, packets)), PacketDecoder()
    assert [packet for n in range(0, len(line), piece) for packet in decoder.decode(line[n : n + piece])] == packets
    assert decoder.errors == 0


def test_no_flipped_lost_or_repeated_byte_gives_another_packet():
    packet = Packet(8, 1, 515, bytes([0, 0, ESCAPE, 7, DELIMITER, 0]))
    line = encode_packet(packet)
    for n, byte in enumerate(line):
        for damage in (b"", bytes([byte, byte]), *(bytes([byte ^ 1 << bit]) for bit in range(8))):
            decoder = PacketDecoder()
            found = decoder.decode(line[:n] + damage + line[n + 1 :] + bytes([DELIMITER]))
            assert found == [packet] or (not found and decoder.errors)


def test_the_documented_packet():
    assert encode_packet(Packet(8, 0, 0, bytes.fromhex("fa0000"))).hex(" ") == "08 00 00 00 fa 00 00 1f 67 d0 16 f6"


@pytest.mark.parametrize(
    ("width", "height", "size"), [(240, 180, 2), (256, 247, 2), (256, 248, 3), (346, 260, 3), (2048, 2048, 3)]
)
def test_bytes_per_event(width, height, size):
    assert pixel_bytes(Config(width=width, height=height)) == size


def test_a_stamp_is_sent_only_when_the_tick_or_the_frame_changes():
    encoder = CommandEncoder(Config(frame_ms=1.5), origin_us=0x100)
    times = [0x100, 0x4FF, 0x500, 0x120, 0x100 + 1500]
    events = np.array([(t, n, 179, 0) for n, t in enumerate(times)], EVENT)
    events[1]["x"] = 240
    assert encoder.events(events) == bytes.fromhex("f800000100 b300 b400  f800000500 b302 b303  f8000006dc b304")
    assert encoder.frames_closed == 1


def test_replies_may_interrupt_a_frame_and_a_tag_may_end_a_packet():
    words = np.array([1, 0xFE000000, 0xFD000009, 0xFC123456, 0xFFFFFFFF, 0xFD000000, 7, 2], "<u4")
    sorter = WordSorter()
    for word in words:
        sorter.feed(word.tobytes())
    assert sorter.replies == [0xFD000009]
    assert [frame.tolist() for frame in sorter.frames] == [[1, 0xFFFFFFFF, 7]]


def test_the_link_hides_no_register_of_the_core():
    addresses = [register.address for register in (*REGISTERS.values(), *LINK_REGISTERS.values())]
    assert len(set(addresses)) == len(addresses)
