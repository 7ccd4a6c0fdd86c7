"""A ROS 2 bag's `.db3` file, which is an SQLite database."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing

from snn_rpn.recordings.readers.packets import MAX_PACKET_BYTES
from snn_rpn.recordings.readers.ros.topics import Topic, source_of
from snn_rpn.recordings.readers.source import Request, Source
from snn_rpn_model.spec.errors import UserError


def read(request: Request) -> Source:
    return source_of(request, "ROS 2 bag", _Bag)


class _Bag:
    def __init__(self, request: Request) -> None:
        self._request = request
        path = request.seekable_path("a bag").resolve()
        # A recorder that was killed leaves its last messages in a log. Without one, nothing is made beside the bag.
        mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
        try:
            connection = sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, check_same_thread=False)
            self._database = request.resources.enter_context(closing(connection))
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_PACKET_BYTES)
            connection.execute("PRAGMA writable_schema = ON")  # or SQLite would refuse all of a file that is cut short
            rows = connection.execute("SELECT id, name, type FROM topics").fetchall()
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise UserError(f"this SQLite database is damaged, or is not a ROS 2 bag ({str(error)[:100]!r})") from None
        self._topics = {number: Topic(str(name), str(type_name), is_cdr=True) for number, name, type_name in rows}

    def topics(self) -> Collection[Topic]:
        return list(self._topics.values())

    def messages(self, names: Collection[str]) -> Iterator[tuple[Topic, bytes]]:
        numbers = [number for number, topic in self._topics.items() if topic.name in names]
        query = f"SELECT topic_id, data FROM messages WHERE topic_id IN ({','.join('?' * len(numbers))}) ORDER BY id"
        try:
            for number, data in self._database.execute(query, numbers):
                if number in self._topics:
                    yield self._topics[number], data if isinstance(data, bytes) else b""
        except (sqlite3.Error, UnicodeDecodeError):
            self._request.warn("the bag is cut short or damaged; the events before the fault are used")
