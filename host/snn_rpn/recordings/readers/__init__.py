"""A reader for each format. A file's first bytes choose it, whatever the name says."""

import re
from pkgutil import resolve_name

from snn_rpn.recordings.readers.source import Request, Source
from snn_rpn_model.spec.errors import UserError

# Readers are named, not imported, so that a file pays for its own libraries only.
BY_CONTENT = {
    rb"#!AER-DAT4": "aedat4:read",
    rb"#!AER-DAT2": "aedat2:read",
    rb"Event Stream[\0-\x08]": "event_stream:read",
    rb"\x89HDF": "hdf5:read",
    rb"\x93NUMPY": "numpy_files:read_npy",
    rb"(?s)PK\x03\x04.{26}[^\0]*\.npy": "numpy_files:read_npz",  # by its first member's name
    rb"PK\x03\x04|\x1f\x8b\x08|\xfd7zXZ\0|BZh\d1AY": "text:read",  # compressed
    rb"(%.*\n)+[\0\x0c]\x08": "prophesee:read_dat",
    rb"v\d{1,3}\r?\n": "nus:read",
}
RAW_HEADER = rb"(?i)(%.*\n)*?%\s*(evt\s+|format\s+EVT|system_ID\s+)\d"
DAT_HEADER = rb"(?i)(%.*\n)*?%\s*(data file containing|version 2\b)"  # a converter may keep the RAW's lines too
# These formats may have no header to tell them by.
BY_SUFFIX = {".raw": "prophesee:read_raw", ".dat": "prophesee:read_dat", ".bin": "nus:read"}
NEED_MAGIC = {".aedat", ".aedat4", ".es", ".h5", ".hdf5", ".npy", ".npz"}
FREE_LAYOUTS = ("text", "numpy_files", "hdf5")
TEXT_SUFFIXES = {".csv", ".tsv", ".txt"}


def open_source(request: Request) -> Source:
    suffix = request.path.suffix.lower() if request.path else ""
    reader = _reader_for(request.file.peek(), suffix)
    source = resolve_name(f"{__name__}.{reader}")(request)
    if (request.time_unit or request.columns) and not reader.startswith(FREE_LAYOUTS):
        request.warn(f"--time-unit and --columns have no effect on {source.format}, which fixes both")
    return source


def _reader_for(start: bytes, suffix: str) -> str:
    if re.match(RAW_HEADER, start) and not re.match(DAT_HEADER, start) and suffix not in TEXT_SUFFIXES:
        return BY_SUFFIX[".raw"]
    for magic, reader in BY_CONTENT.items():
        if re.match(magic, start):
            return reader
    if version := re.match(rb"#!AER-DAT([\d.]+)", start):
        raise UserError(f"AEDAT {version[1].decode()} is not supported; AEDAT 2.0 and 4 are")
    if suffix in NEED_MAGIC:
        raise UserError(f"this does not start as a {suffix} file does" if start else "the file is empty")
    is_table = suffix == ".dat" and not re.search(rb"[\0-\x08]", start)
    return "text:read" if is_table else BY_SUFFIX.get(suffix, "text:read")
