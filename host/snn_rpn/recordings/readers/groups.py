"""Finds each camera's events among a file's arrays, whose names are paths such as `davis/left/events`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from snn_rpn.events import ALIASES
from snn_rpn.recordings.readers.arrays import StoredArray, is_table
from snn_rpn.recordings.readers.cameras import choose_camera
from snn_rpn.recordings.readers.source import Request
from snn_rpn.support.tables import role_of

TABLE_NAME = re.compile(r"(?i)(.*[\W_])?events?([\W_]?\d+|[\W_](cam\w*|left|right|l|r))?")


@dataclass(frozen=True)
class Group:
    path: str
    arrays: Mapping[str, StoredArray]
    camera: str | None = None


def events_group(request: Request, arrays: Mapping[str, StoredArray]) -> Group:
    """Where nothing is surely events, this is what comes nearest, to be read or to be named in the error."""
    groups: dict[str, dict[str, StoredArray]] = defaultdict(dict)
    for path, array in sorted(arrays.items()):
        group, _, name = path.rpartition("/")
        groups[group][name] = array
    found = [camera for path, members in groups.items() for camera in _cameras(path, members)]
    for is_likelier in (_has_sign_of_events, _has_rows):
        found = list(filter(is_likelier, found)) or found
    if cameras := {group.camera or "": group for group in found}:
        return cameras[choose_camera(request, list(cameras))]
    timed = (Group(path, members) for path, members in groups.items() if "t" in _roles(members))
    return next(timed, Group("", arrays))


def _cameras(path: str, members: Mapping[str, StoredArray]) -> list[Group]:
    tables = [
        Group(path, {"events": array}, f"{path}/{name}".lstrip("/"))
        for name, array in members.items()
        if is_table(array) and (_has_pixels(array.dtype.names) if array.dtype.names else TABLE_NAME.fullmatch(name))
    ]
    has_columns = _has_pixels(members) and not ("events" in members and is_table(members["events"]))
    return tables + [Group(path, members, path or "/")] * has_columns


def _roles(names: Iterable[str]) -> set[str | None]:
    return {role_of(name, ALIASES) for name in names}


def _has_pixels(names: Iterable[str]) -> bool:
    return _roles(names) >= set("txy")


def _has_sign_of_events(group: Group) -> bool:
    """Poses and labels have times and places too."""
    fields = [field for name, array in group.arrays.items() for field in array.dtype.names or [name]]
    return "event" in (group.camera or "").lower() or "p" in _roles(fields)


def _has_rows(group: Group) -> bool:
    return any(array.shape[:1] > (0,) for array in group.arrays.values())
