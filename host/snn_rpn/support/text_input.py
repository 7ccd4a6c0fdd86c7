"""The lines of a file that may be compressed, in UTF-8 or UTF-16."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Any

from snn_rpn_model.spec.errors import UserError

BLOCK_BYTES = 1 << 20
MAX_LINE_CHARS = 1 << 16
PACKED_SUFFIXES = (".gz", ".xz", ".bz2", ".zip")


class CutShort(UserError):
    """Of compressed text, whose end is marked."""


def whole_lines(file: io.BufferedReader) -> Iterator[str]:
    """Blocks of text that end with a line, except at the end of the file, as soon as they arrive."""
    decoder, rest = None, ""
    for data in _unpacked(file):
        decoder = decoder or _decoder(data)
        text, newline, rest = (rest + decoder.decode(data)).rpartition("\n")
        if "\0" in text or "\0" in rest:
            raise UserError("this is neither a known binary format nor text; if it is a table, save it as UTF-8")
        if len(rest) > MAX_LINE_CHARS:
            raise UserError(f"a line is longer than {MAX_LINE_CHARS:,} characters, so this is not a table")
        if newline:
            yield text + newline
    if decoder and (rest := rest + decoder.decode(b"", final=True)):
        yield rest


def _decoder(start: bytes) -> io.IncrementalNewlineDecoder:
    encoding = "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), translate=True)


def _only_member(file: io.BufferedReader) -> Any:
    if not file.seekable():
        raise UserError("a zip archive cannot be read from a pipe; give the file's name")
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if name[-1:] != "/" and PurePosixPath(name).name[:1] != "."]
    if "[Content_Types].xml" in names or "content.xml" in names:
        raise UserError("this is a spreadsheet or another office document; save the table as CSV")
    if len(names) != 1:
        raise UserError(f"the archive holds {len(names)} files, not one table: {', '.join(names)[:200]!r}; unpack it")
    return archive.open(names[0])


UNPACKERS: dict[bytes, Callable[[io.BufferedReader], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    b"BZh": bz2.open,
    b"PK\x03\x04": _only_member,
}


def _unpacked(file: io.BufferedReader) -> Iterator[bytes]:
    unpack = next((unpack for magic, unpack in UNPACKERS.items() if file.peek().startswith(magic)), None)
    if not unpack:
        yield from iter(lambda: file.read1(BLOCK_BYTES), b"")
        return
    try:
        stream = unpack(file)
        for index, data in enumerate(iter(lambda: stream.read1(BLOCK_BYTES), b"")):
            if not index and "\0" in _decoder(data).decode(data):
                raise UserError("this is compressed, and what it holds is not a table; unpack it")
            yield data
    except EOFError:
        raise CutShort("the compressed file is cut short") from None
    except (OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError) as error:
        raise UserError(f"the compressed file cannot be unpacked ({error})") from None
