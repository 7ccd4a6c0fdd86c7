"""AEDAT 1.0 to 4."""

import struct

import dv_processing as dv
import faery
import lz4.frame
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from recordings import SIZE, aedat3_packet, aedat3_packets, dv_store, make_events, moving_square, shifted, write_dv
from snn_rpn import UserError, open_recording
from snn_rpn.recordings.readers import binary, packets

CLEAN = moving_square()
LATER = shifted(CLEAN, 1_700_000_000 * 10**6)
COMPRESSIONS = ["NONE", "LZ4", "ZSTD"]
V2E = "# This is a raw AE data file created by AEDat2Output in v2e\r\n"


def read(path, **options):
    recording = open_recording(path, **options)
    return recording.read(), recording.warnings


def aedat2(tmp_path, header, events, size, shifts=(12, 22, 11)):
    t, x, y, p = (events[name].astype(np.int64) for name in "txyp")
    address = sum(value << shift for value, shift in zip((size[0] - 1 - x, size[1] - 1 - y, p), shifts, strict=True))
    body = np.stack([address, t], axis=1).astype(">u4").tobytes()
    (tmp_path / "a.aedat").write_bytes(f"#!AER-DAT2.0\r\n{header}".encode() + body)
    return tmp_path / "a.aedat"


def with_corner(events):
    """That which a mirrored file stores as its far one."""
    events = events.copy()
    events["x"][:100], events["y"][:100] = 0, 0
    return events


@pytest.mark.parametrize(
    ("header", "events", "size", "shifts"),
    [
        (V2E, CLEAN, (640, 480), (1, 11, 0)),
        (V2E, make_events(range(99), 5, 470), (640, 480), (1, 11, 0)),
        (V2E, make_events(range(99), 50, 259), (346, 260), (12, 22, 11)),
        (V2E, with_corner(CLEAN), (240, 180), (12, 22, 11)),
        ("", with_corner(CLEAN), (346, 260), (12, 22, 11)),
        ("# AEChip: DAVI346\r\n# End of ASCII Header\r\n", CLEAN, (346, 260), (12, 22, 11)),
        ("# AEChip: DAVI346\r\n", CLEAN, (640, 480), (12, 22, 11)),
        ("# AEChip: DAVI346\r\n", with_corner(CLEAN), (240, 180), (12, 22, 11)),
        ("# AEChip: eu.seebetter.ini.chips.davis.DVS240\r\n", CLEAN, (240, 180), (12, 22, 11)),
    ],
)
def test_aedat2_is_mirrored_about_its_true_size(tmp_path, header, events, size, shifts):
    recording = open_recording(aedat2(tmp_path, header, events, size, shifts))
    assert_array_equal(recording.read(), events)
    assert (recording.width, recording.height) == size


@pytest.mark.parametrize("header", ["", V2E])
@pytest.mark.parametrize("size", [(240, 180), (346, 260)])
def test_aedat2_is_never_mirrored_about_a_guess(tmp_path, header, size):
    path = aedat2(tmp_path, header, CLEAN, size)
    with pytest.raises(UserError, match="give --sensor"):
        open_recording(path)
    assert_array_equal(read(path, sensor=size)[0], CLEAN)


def test_aedat1_has_short_addresses(tmp_path):
    (tmp_path / "a.dat").write_bytes(b"#!AER-DAT1.0\r\n" + struct.pack(">HiHi", 10 << 8 | 20 << 1, 5, 127 << 8 | 1, 7))
    assert read(tmp_path / "a.dat")[0].tolist() == [(5, 107, 117, 1), (7, 127, 0, 0)]


def aedat3(tmp_path, body, sources="#Source 1: DAVIS240C\r\n", version="3.1"):
    end = "#!END-HEADER\r\n" * (version == "3.1")
    (tmp_path / "a.aedat").write_bytes(
        f"#!AER-DAT{version}\r\n#Format: RAW\r\n{sources}{end}".encode() + b"".join(body)
    )
    return tmp_path / "a.aedat"


@pytest.mark.parametrize("block_bytes", [13, 1 << 20])
def test_aedat3_skips_other_types_invalid_events_and_spare_room(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(binary, "BLOCK_BYTES", block_bytes)
    events = shifted(CLEAN[:1500], 2**31 - 20_000)
    body = aedat3_packets(events)
    body[1:1] = [aedat3_packet(3, 1, 36, 0, b"\1" * 72), aedat3_packet(1, 1, 8, 0, b"\2" * 16, spare=3)]
    recording = open_recording(aedat3(tmp_path, body, "#-Source 0: DVS128\r\n#Source 1: DAVIS240C\r\n"))
    assert_array_equal(recording.read(), events)
    assert (recording.width, recording.height, recording.warnings) == (*SIZE, [])


def test_aedat30_counts_from_the_bottom(tmp_path):
    path = aedat3(tmp_path, aedat3_packets(CLEAN), version="3.0")
    assert_array_equal(read(path, flip_y=True)[0], CLEAN)


def test_aedat3_with_two_cameras(tmp_path):
    body = [*aedat3_packets(CLEAN[::2], source=2), *aedat3_packets(CLEAN)]
    path = aedat3(tmp_path, body, "#Source 1: DAVIS240C\r\n#Source 2: DAVIS346B\r\n")
    events, (warning,) = read(path)
    assert_array_equal(events, CLEAN)
    assert "'1:DAVIS240C', '2:DAVIS346B'" in warning
    assert_array_equal(read(path, camera="2")[0], CLEAN[::2])
    events, warnings = read(aedat3(tmp_path, body, ""), sensor=SIZE)
    assert len(events) == 3000 and warnings[0].endswith("the header lacks: 6,000")


def test_aedat3_cut_or_damaged(tmp_path):
    body = aedat3_packets(CLEAN)
    for tail, count in ((body[2][:108], 1010), (bytes(2800), 1000)):
        events, warnings = read(aedat3(tmp_path, [*body[:2], tail]))
        assert_array_equal(events, CLEAN[:count])
        assert "cut short" in warnings[0]
    for damaged in (body[2][:19] + b"\x7f" + body[2][20:], bytes(28) + body[2]):
        with pytest.raises(UserError, match="damaged, or claims more than the limit"):
            read(aedat3(tmp_path, [*body[:2], damaged]))


def aedat4(tmp_path, compression):
    """The file, its bytes, and where each of its twelve packets and the index start."""
    write_dv(tmp_path / "a.aedat4", LATER, compression=compression)
    data = bytearray((tmp_path / "a.aedat4").read_bytes())
    starts = [18 + struct.unpack_from("<I", data, 14)[0]]
    for _ in range(12):
        starts.append(starts[-1] + 8 + struct.unpack_from("<I", data, starts[-1] + 4)[0])
    return tmp_path / "a.aedat4", data, starts


@pytest.mark.parametrize("compression", [*COMPRESSIONS, "LZ4_HIGH", "ZSTD_HIGH"])
def test_aedat4_in_each_compression(tmp_path, monkeypatch, compression):
    monkeypatch.setattr(packets, "BLOCK_BYTES", 1001)
    events, warnings = read(aedat4(tmp_path, compression)[0])
    assert_array_equal(events, LATER)
    assert not warnings


def test_aedat4_as_faery_writes_it(tmp_path):
    faery.events_stream_from_array(CLEAN.astype(faery.EVENTS_DTYPE), SIZE).to_file(tmp_path / "a.aedat4", zero_t0=False)
    events, warnings = read(tmp_path / "a.aedat4")
    assert_array_equal(events, CLEAN)
    assert not warnings


@pytest.mark.parametrize("compression", COMPRESSIONS)
@pytest.mark.parametrize("packet", [0, 3, 11])
def test_any_damaged_byte_at_a_packets_start_costs_at_most_that_packet(tmp_path, compression, packet):
    path, data, starts = aedat4(tmp_path, compression)
    others = np.delete(LATER, np.s_[500 * packet : 500 * packet + 500])
    for at in range(starts[packet], starts[packet] + (40 if compression == "NONE" else 15)):
        for flip in (0x01, 0x80):
            path.write_bytes(data[:at] + bytes([data[at] ^ flip]) + data[at + 1 :])
            events, warnings = read(path)
            assert np.array_equal(events, LATER) or (np.array_equal(events, others) and warnings), (at, flip)


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_a_zeroed_sector_costs_the_packets_that_it_touches(tmp_path, compression):
    path, data, starts = aedat4(tmp_path, compression)
    data[starts[3] - 100 : starts[3] + 412] = bytes(512)
    path.write_bytes(data)
    events, warnings = read(path)
    assert_array_equal(events, np.delete(LATER, np.s_[1000:2000]))
    assert warnings == ["packets of events dropped for being damaged: 2"]


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_zeros_at_the_end_of_aedat4_are_a_cut(tmp_path, compression):
    path, data, starts = aedat4(tmp_path, compression)
    path.write_bytes(data[: starts[6]].ljust(len(data), b"\0"))
    events, warnings = read(path)
    assert_array_equal(events, LATER[:3000])
    assert "cut short" in warnings[0]


def test_a_damaged_aedat4_header_loses_nothing_in_silence(tmp_path):
    path, data, starts = aedat4(tmp_path, "LZ4")
    headers = [data[:at] + bytes([data[at] ^ 0x5A]) + data[at + 1 :] for at in range(18, 70)]
    headers.append(data.replace(struct.pack("<q", starts[12]), struct.pack("<q", starts[5]), 1))
    refused = 0
    for damaged in headers:
        path.write_bytes(damaged)
        try:
            events, warnings = read(path)
            assert len(events) == len(LATER) or (warnings and not len(events))
        except UserError:
            refused += 1
    assert 10 < refused < len(headers)


def test_a_packet_that_unpacks_past_the_limit_is_damaged(monkeypatch):
    monkeypatch.setattr(packets, "MAX_PACKET_BYTES", 3 << 20)
    assert len(packets.unpack(lz4.frame.compress(bytes(3 << 20)), "lz4")) == 3 << 20
    with pytest.raises(packets.DamageError):
        packets.unpack(lz4.frame.compress(bytes((3 << 20) + 1)), "lz4")


def test_aedat4_with_two_cameras(tmp_path):
    configs = (dv.io.MonoCameraWriter.EventOnlyConfig(*camera) for camera in (("left", SIZE), ("right", (320, 240))))
    writer = dv.io.StereoCameraWriter(str(tmp_path / "a.aedat4"), *configs)
    writer.left.writeEvents(dv_store(LATER))
    writer.right.writeEvents(dv_store(LATER[::2]))
    del writer
    events, (warning,) = read(tmp_path / "a.aedat4")
    assert_array_equal(events, LATER)
    assert "2 cameras" in warning
    right = open_recording(tmp_path / "a.aedat4", camera="right")
    assert_array_equal(right.read(), LATER[::2])
    assert (right.width, right.warnings) == (320, [])
