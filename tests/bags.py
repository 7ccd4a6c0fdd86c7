"""Writers of ROS bags. The libraries serialise the messages and write the containers; the encodings are ours."""

import sqlite3
import struct
from contextlib import closing
from functools import cache

import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from recordings import SIZE, evt3_words

ARRAY, PACKET, OTHER = "dvs_msgs/msg/EventArray", "event_camera_msgs/msg/EventPacket", "std_msgs/msg/String"
START = "std_msgs/Header header\nuint32 height\nuint32 width\n"
DEFINITIONS = {
    "dvs_msgs/msg/Event": "uint16 x\nuint16 y\nbuiltin_interfaces/Time ts\nbool polarity",
    ARRAY: START + "dvs_msgs/Event[] events",
    PACKET: START + "uint64 seq\nuint64 time_base\nstring encoding\nbool is_bigendian\nuint8[] events",
}
ENCODINGS = ("EventArray", "evt3", "mono", "libcaer", "libcaer_cmp")


@cache
def _store(is_cdr):
    store = get_typestore(Stores.ROS2_HUMBLE if is_cdr else Stores.ROS1_NOETIC)
    for name, text in DEFINITIONS.items():
        store.register(get_types_from_msg(text, name))
    return store


def column_words(events, base_us):
    """`libcaer_cmp`. Neighbours of one time, column and polarity become vectors."""
    words, rows, at, now, column = [], events.tolist(), 0, None, None
    while at < len(rows):
        t, x, y, p = rows[at]
        words += [t - base_us >> 12, 0x1000 | t - base_us & 0xFFF] * (t != now) + [0x2000 | x] * (x != column)
        now, column, mask = t, x, 0
        while (
            at < len(rows) and (*rows[at][:2], rows[at][3]) == (t, x, p) and mask.bit_length() <= rows[at][2] - y < 16
        ):
            mask, at = mask | 1 << rows[at][2] - y, at + 1
        words += (
            [0x3000 | p << 11 | y] if mask == 1 else [0x4000 | p << 11 | y, 0x5000 | mask & 0xFF, 0x5000 | mask >> 8]
        )
    return np.array(words, "<u2").tobytes()


def _payloads(events, encoding, count):
    """Each message's time base in ns, and its bytes."""
    if encoding == "evt3":  # cut anywhere, so that the state must carry over
        words = evt3_words(events)
        yield from ((123, words[at : at + 6 * count]) for at in range(0, len(words), 6 * count))
        return
    for part in (events[at : at + count] for at in range(0, len(events), count)):
        t, x, y, p = (part[name].astype(np.int64) for name in "txyp")
        base_us = int(t[0])
        if encoding == "libcaer":
            base_us -= base_us % 2**31
            yield base_us * 1000, (t % 2**31 << 32 | x << 17 | y << 2 | p << 1 | 1).tobytes()
        elif encoding == "libcaer_cmp":
            yield base_us * 1000 + 500, column_words(part, base_us)
        else:
            yield base_us * 1000 + 600, (p << 63 | y << 48 | x << 32 | (t - base_us) * 1000 + 399).tobytes()


def messages(events, encoding, is_cdr, size=SIZE, count=500, frame="camera"):
    """The type, and each message's bytes."""
    store = _store(is_cdr)
    serialise, time = (
        store.serialize_cdr if is_cdr else store.serialize_ros1,
        store.types["builtin_interfaces/msg/Time"],
    )
    start = (store.types["std_msgs/msg/Header"](*[7] * (not is_cdr), time(1, 2), frame), size[1], size[0])
    if encoding == "EventArray":
        event = store.types["dvs_msgs/msg/Event"]
        rows = [event(x, y, time(t // 10**6, t % 10**6 * 1000 + 999), bool(p)) for t, x, y, p in events.tolist()]
        arrays = [store.types[ARRAY](*start, rows[at : at + count]) for at in range(-count, len(rows), count)]
        return ARRAY, [bytes(serialise(array, ARRAY)) for array in arrays]
    packets = (
        store.types[PACKET](*start, number, base_ns, encoding, False, np.frombuffer(data, np.uint8))
        for number, (base_ns, data) in enumerate(_payloads(events, encoding, count))
    )
    return PACKET, [bytes(serialise(packet, PACKET)) for packet in packets]


def _in_turn(topics):
    """The messages of all the topics, interleaved: their number, topic and bytes."""
    return sorted((number, name, data) for name, (_, datas) in topics.items() for number, data in enumerate(datas))


def write_ros1(path, topics, compression=None, chunk_bytes=8000):
    writer = Ros1Writer(path)
    writer.chunk_threshold = chunk_bytes
    if compression:
        writer.set_compression(Ros1Writer.CompressionFormat[compression])
    with writer:
        links = {name: writer.add_connection(name, kind, typestore=_store(False)) for name, (kind, _) in topics.items()}
        for number, name, data in _in_turn(topics):
            writer.write(links[name], number, data)


def write_mcap(path, topics, compression=None, chunk_bytes=8000, serialisation="cdr", **options):
    with path.open("wb") as file:
        writer = McapWriter(file, chunk_bytes, CompressionType[compression or "NONE"], **options)
        writer.start("ros2")
        channels = {
            name: writer.register_channel(name, serialisation, writer.register_schema(kind, "ros2idl", b"?"))
            for name, (kind, _) in topics.items()
        }
        for number, name, data in _in_turn(topics):
            writer.add_message(channels[name], number, data, number)
        writer.finish()


def write_db3(path, topics):
    """As ROS 2 up to Humble does, with no definitions of the types."""
    numbers = {name: number for number, name in enumerate(topics, 1)}
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT, serialization_format TEXT)")
        database.execute(
            "CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB)"
        )
        database.executemany(
            "INSERT INTO topics VALUES (?, ?, ?, 'cdr')", [(numbers[n], n, topics[n][0]) for n in topics]
        )
        rows = ((numbers[name], number, data) for number, name, data in _in_turn(topics))
        database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)


CONTAINERS = {".bag": write_ros1, ".mcap": write_mcap, ".db3": write_db3}


def write_bag(path, events, encoding, count=500, **options):
    """Beside a topic that is of no interest."""
    chatter = OTHER, [struct.pack("<I", 5) + b"hello"] * 5
    topics = {"/chatter": chatter, "/camera/events": messages(events, encoding, path.suffix != ".bag", count=count)}
    CONTAINERS[path.suffix](path, topics, **options)
    return path
