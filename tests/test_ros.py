"""ROS 1, ROS 2 and MCAP."""

import shutil
import sqlite3
import struct
import sys
from contextlib import closing

import numpy as np
import pytest
import zstandard
from numpy.testing import assert_array_equal

from bags import CONTAINERS, ENCODINGS, OTHER, messages, write_bag, write_db3, write_mcap
from recordings import SIZE, make_events, moving_square, shifted
from snn_rpn import UserError, open_recording

CLEAN = moving_square(3000)
EPOCH_US = 800_000 * 2**31 - 100_000  # libcaer's stamps wrap within the clip


def read(path, **options):
    recording = open_recording(path, **options)
    return recording.read(), recording.warnings


@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_each_encoding_in_each_container(tmp_path, suffix, encoding):
    events = shifted(CLEAN, 2**24 - 100_000 if encoding == "evt3" else EPOCH_US)
    recording = open_recording(write_bag(tmp_path / f"a{suffix}", events, encoding, count=401))
    assert_array_equal(recording.read(), events)
    assert_array_equal(recording.read(), events)
    assert (recording.width, recording.height, recording.warnings) == (*SIZE, [])
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("frame", ["", "a", "ab", "abc", "abcd", "abcdefg"])
@pytest.mark.parametrize(("encoding", "count"), [("EventArray", 1), ("EventArray", 2), ("mono", 3)])
def test_cdr_aligns_after_a_name_of_any_length_and_may_pad(tmp_path, frame, encoding, count):
    kind, datas = messages(CLEAN[:9], encoding, True, count=count, frame=frame)
    write_mcap(tmp_path / "a.mcap", {"/a": (kind, [data + bytes(-len(data) % 4) for data in datas])})
    assert_array_equal(read(tmp_path / "a.mcap")[0], CLEAN[:9])


def test_libcaer_cmp_has_vectors_down_a_column(tmp_path):
    t, x, y = np.nonzero(np.random.default_rng(0).random((5, 10, 180)) < 0.6)
    events = make_events(t * 3000, x, y, x % 2)
    assert_array_equal(read(write_bag(tmp_path / "a.mcap", events, "libcaer_cmp"))[0], events)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        *((".bag", {"compression": method}) for method in ("BZ2", "LZ4")),
        *((".mcap", {"compression": method}) for method in ("ZSTD", "LZ4")),
        (".mcap", {"use_chunking": False}),
        (".mcap", {"repeat_channels": False, "repeat_schemas": False}),
    ],
)
def test_chunks_may_be_compressed_or_absent(tmp_path, suffix, options):
    events, warnings = read(write_bag(tmp_path / f"a{suffix}", CLEAN, "mono", **options))
    assert_array_equal(events, CLEAN)
    assert not warnings


def test_ros1_messages_in_mcap_and_compressed_messages_in_sqlite(tmp_path):
    write_mcap(tmp_path / "a.mcap", {"/a": messages(CLEAN, "EventArray", False)}, serialisation="ros1")
    kind, datas = messages(CLEAN, "evt3", True)
    write_db3(tmp_path / "a.db3", {"/a": (kind, list(map(zstandard.compress, datas)))})
    for name in ("a.mcap", "a.db3"):
        assert_array_equal(read(tmp_path / name)[0], CLEAN)


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_one_of_two_cameras_is_read_and_triggers_are_no_camera(tmp_path, suffix):
    path, is_cdr, right = tmp_path / f"a{suffix}", suffix != ".bag", CLEAN[::2]
    topics = {
        "/stereo/right/events": messages(right, "evt3", is_cdr, size=(320, 240)),
        "/stereo/a_trigger": messages(CLEAN[:5], "trigger", is_cdr),
        "/stereo/left/events": messages(CLEAN, "mono", is_cdr),
    }
    CONTAINERS[suffix](path, topics)
    events, (warning,) = read(path)
    assert_array_equal(events, CLEAN)
    assert "2 cameras ('/stereo/left/events', '/stereo/right/events')" in warning
    for name in ("right", "/stereo/right/events"):
        recording = open_recording(path, camera=name)
        assert_array_equal(recording.read(), right)
        assert (recording.width, recording.warnings) == (320, [])
    for name, fault in (("middle", "none"), ("events", "more than one")):
        with pytest.raises(UserError, match=f"fits {fault} of the cameras: '/stereo/left"):
            open_recording(path, camera=name)


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_a_bag_without_events_says_what_it_has(tmp_path, suffix):
    CONTAINERS[suffix](tmp_path / f"a{suffix}", {"/chatter": (OTHER, [b"\0\0\0\0"])})
    with pytest.raises(UserError, match=r"it has '/chatter \(std_msgs/"):
        open_recording(tmp_path / f"a{suffix}")
    with pytest.raises(UserError, match="encoding 'novel' is not supported"):
        open_recording(write_bag(tmp_path / f"b{suffix}", CLEAN, "novel"))


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".db3", {}),
        (".bag", {"chunk_bytes": 10**6}),
        (".bag", {"compression": "LZ4"}),
        (".mcap", {"chunk_bytes": 10**6, "enable_crcs": False}),  # a checksum would condemn the one chunk with zeros
        (".mcap", {"compression": "LZ4"}),
    ],
)
def test_a_bag_cut_short_gives_what_survives(tmp_path, suffix, options):
    clean = moving_square(20_000)
    path = write_bag(tmp_path / f"a{suffix}", clean, "mono", **options)
    data = path.read_bytes()
    for tail in (b"", bytes(len(data) // 3)):
        path.write_bytes(data[: len(data) * 2 // 3] + tail)
        events, warnings = read(path)
        assert 11_000 <= len(events) <= 14_000
        assert_array_equal(events, clean[: len(events)])
        assert any("cut short" in warning or "damaged" in warning for warning in warnings)


def test_messages_in_the_log_of_a_killed_recorder_are_read(tmp_path):
    kind, datas = messages(CLEAN, "mono", True)
    write_db3(tmp_path / "live.db3", {"/a": (kind, datas[:2])})
    with closing(sqlite3.connect(tmp_path / "live.db3")) as database:
        database.executemany("INSERT INTO messages VALUES (NULL, 1, 0, ?)", [(data,) for data in datas[2:]])
        database.commit()
        for suffix in ("db3", "db3-wal"):
            shutil.copy(tmp_path / f"live.{suffix}", tmp_path / f"killed.{suffix}")
    assert_array_equal(read(tmp_path / "killed.db3")[0], CLEAN)


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_a_damaged_message_costs_that_message(tmp_path, suffix):
    kind, datas = messages(CLEAN, "mono", suffix != ".bag")
    datas[0], datas[3] = datas[0][:-8], datas[3].replace(struct.pack("<I", 4000), b"\xff" * 4, 1)
    CONTAINERS[suffix](tmp_path / f"a{suffix}", {"/a": (kind, datas)})
    events, warnings = read(tmp_path / f"a{suffix}")
    assert_array_equal(events, np.delete(CLEAN, np.r_[0:500, 1500:2000]))
    assert warnings == ["messages dropped for being damaged: 2"]


@pytest.mark.parametrize("suffix", [".bag", ".mcap"])
def test_a_damaged_chunk_costs_that_chunk(tmp_path, suffix):
    path = write_bag(tmp_path / f"a{suffix}", CLEAN, "mono", compression="LZ4", chunk_bytes=4000)
    path.write_bytes(path.read_bytes().replace(b"\x04\x22\x4d\x18", b"????", 1))  # which names the topics too
    events, warnings = read(path)
    assert_array_equal(events, CLEAN[500:])
    assert warnings == ["chunks of messages dropped for being damaged: 1"]


def test_an_absurd_length_is_refused_at_once(tmp_path):
    (tmp_path / "a.bag").write_bytes(b"#ROSBAG V2.0\n\xff\xff\xff\x7f")
    (tmp_path / "b.bag").write_bytes(b"#ROSBAG V2.0\n" + struct.pack("<II4sI", 8, 4, b"op=\3", 2**31))
    (tmp_path / "a.mcap").write_bytes(b"\x89MCAP0\r\n" + struct.pack("<BQ", 6, 2**40))
    for path in tmp_path.iterdir():
        with pytest.raises(UserError, match=r"claims .* the limit is"):
            open_recording(path)


@pytest.mark.parametrize(("suffix", "reader", "library"), [(".bag", "ros1", "rosbags"), (".mcap", "mcap", "mcap")])
def test_the_missing_extra_is_named(tmp_path, monkeypatch, suffix, reader, library):
    path = write_bag(tmp_path / f"a{suffix}", CLEAN[:9], "mono")
    monkeypatch.delitem(sys.modules, f"snn_rpn.recordings.readers.ros.{reader}", raising=False)
    for name in [name for name in sys.modules if name.partition(".")[0] == library]:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(UserError, match="'ros' extra"):
        open_recording(path)
