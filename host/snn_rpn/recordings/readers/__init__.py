"""A reader for each format. A file's first bytes choose it, whatever the name says."""

import re
from pkgutil import resolve_name

from snn_rpn.recordings.readers.source import Request, Source
from snn_rpn.recordings.readers.unread import refuse_known_kind
from snn_rpn_model.spec.errors import UserError

# Readers are named, not imported, so that a file pays for its own libraries only.
BY_CONTENT = {
    rb"#!AER-DAT4": "aedat4:read",
    rb"#!AER-DAT3": "aedat3:read",
    rb"#!AER-DAT[12]": "aedat2:read",
    rb"#ROSBAG V2": "ros.ros1:read",
    rb"\x89MCAP": "ros.mcap:read",
    rb"SQLite format 3\0": "ros.sqlite:read",
    rb"Event Stream[\0-\x08]": "event_stream:read",
    rb"(?s)(|.{512}|.{1024}|.{2048}|.{4096})\x89HDF\r\n": "hdf5:read",  # MATLAB 7.3 puts a block of its own first
    rb"MATLAB 5": "matlab:read",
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
NEED_MAGIC = {".aedat", ".aedat4", ".bag", ".db3", ".es", ".h5", ".hdf5", ".mat", ".mcap", ".npy", ".npz"}
FREE_LAYOUTS = ("text", "NumPy", "HDF5", "MATLAB")
TEXT_SUFFIXES = {".csv", ".tsv", ".txt"}


def open_source(request: Request) -> Source:
    suffix = request.path.suffix.lower() if request.path else ""
    reader = _reader_for(request.file.peek(), suffix)
    source = resolve_name(f"{__name__}.{reader}")(request)
    if (request.time_unit or request.columns) and source.format not in FREE_LAYOUTS:
        request.warn(f"--time-unit and --columns have no effect on {source.format}, which fixes both")
    if request.camera is not None and source.camera is None:
        request.warn("--camera has no effect, since the file names no cameras")
    if request.metavision_clock and not source.format.startswith(("Prophesee EVT", "Metavision")):
        request.warn(f"--metavision-clock has no effect on {source.format}")
    return source


def _reader_for(start: bytes, suffix: str) -> str:
    if suffix == ".bin" and resolve_name(f"{__name__}.nmnist:fits")(start):  # any bytes may come first in it
        return "nmnist:read"
    refuse_known_kind(start)
    if re.match(RAW_HEADER, start) and not re.match(DAT_HEADER, start) and suffix not in TEXT_SUFFIXES:
        return BY_SUFFIX[".raw"]
    for magic, reader in BY_CONTENT.items():
        if re.match(magic, start):
            return reader
    if suffix in NEED_MAGIC:
        raise UserError(f"this does not start as a {suffix} file does" if start else "the file is empty")
    is_table = suffix == ".dat" and not re.search(rb"[\0-\x08]", start)
    return "text:read" if is_table else BY_SUFFIX.get(suffix, "text:read")
