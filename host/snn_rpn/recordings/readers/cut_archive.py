"""The members of a ZIP archive that has lost its end, where `zipfile` looks for their list."""

import struct
import zipfile
from collections.abc import Callable
from functools import partial
from typing import IO

from snn_rpn.recordings.readers.source import Request

# The signature, the compression, the stored length, and the lengths of the name and of the extra fields.
MEMBER_START = struct.Struct("<4s4xH8xI4xHH")
ZIP64_FIELD = struct.Struct("<H10xQ")  # its tag, and the stored length
ZIP64_TAG = 1


def surviving_members(request: Request) -> dict[str, Callable[[], IO[bytes]]]:
    """How to open each, found from the header that stands before it."""
    members: dict[str, Callable[[], IO[bytes]]] = {}
    file, file_bytes = request.file, request.file.seek(0, 2)
    file.seek(0)
    while len(header := file.read(MEMBER_START.size)) == MEMBER_START.size:
        signature, compression, length, name_length, extra_length = MEMBER_START.unpack(header)
        name, extra = file.read(name_length).decode(errors="replace"), file.read(extra_length)
        start = file.tell()
        if signature != b"PK\3\4" or start == file_bytes:
            break
        if len(extra) >= ZIP64_FIELD.size and (field := ZIP64_FIELD.unpack_from(extra))[0] == ZIP64_TAG:
            length = field[1]
        member = zipfile.ZipInfo(name)
        # A writer that was killed has left the length at 0.
        member.compress_size = min(length or file_bytes, file_bytes - start)
        member.compress_type, member.file_size = compression, 2**63
        members[name] = partial(_open, request, member, start)
        file.seek(start + member.compress_size)
    return members


def _open(request: Request, member: zipfile.ZipInfo, start: int) -> IO[bytes]:
    file = request.resources.enter_context(request.seekable_path("an .npz archive").open("rb"))
    file.seek(start)
    return zipfile.ZipExtFile(file, "r", member)  # type: ignore[return-value]
