"""Says what a file is, where it is not a recording that we read."""

import re

from snn_rpn_model.spec.errors import UserError

AS_TABLE = "save its columns as CSV, .npz or HDF5"
UNPACK = "unpack it first"
KINDS = {
    rb"version https://git-lfs": "a Git LFS pointer, not the recording; fetch that with `git lfs pull`",
    rb"(\.\./)*(\.git)?/annex/objects/": "a git-annex pointer, not the recording; fetch that with `git annex get`",
    rb"(?i)\s*<(!doctype html|html)": "a web page, as a failed download leaves; fetch the recording again",
    rb"PAR1": f"a Parquet table; {AS_TABLE}",
    rb"ARROW1|FEA1": f"an Arrow or Feather table; {AS_TABLE}",
    rb"\xd0\xcf\x11\xe0": f"an Excel workbook or another Office file; {AS_TABLE}",
    rb"(?s)PK\x03\x04.{26}[^\0]{0,255}/data\.pkl": f"a PyTorch file, whose pickle is never loaded; {AS_TABLE}",
    rb"(?s)\x80[\x02\x03][c}\](]|\x80[\x04\x05]\x95.{4}\0{4}": f"a Python pickle, which is never loaded; {AS_TABLE}",
    rb"\s*[\[{]\s*[\[{\"]": f"JSON; {AS_TABLE}",
    rb"\x28\xb5\x2f\xfd": f"compressed with Zstandard; {UNPACK}",
    rb"\x04\x22\x4d\x18": f"compressed with LZ4; {UNPACK}",
    rb"7z\xbc\xaf|Rar!\x1a": f"a 7z or RAR archive; {UNPACK}",
    rb"(?s).{257}ustar[\0 ]": f"a tar archive; {UNPACK}",
    rb"(?s).{4}ftyp|RIFF.{4}AVI |\x1a\x45\xdf\xa3": "a video, which holds frames, not events",
    rb"\x89PNG|\xff\xd8\xff[\xdb\xe0\xe1]|GIF8[79]a|%PDF-": "a picture or a PDF, which holds no events",
    rb"#ROS(BAG|RECORD|LOG) V1": "a ROS bag of version 1; convert it with `rosbag fix`",
    rb"rosbag2_bagfile_information:": "the description of a ROS 2 bag; give the .db3 or .mcap file beside it",
    rb"#!AER-DAT(?![1-4])": "AEDAT of a version that is not supported; 1.0, 2.0, 3.0, 3.1 and 4 are",
}


def refuse_known_kind(start: bytes) -> None:
    for magic, kind in KINDS.items():
        if re.match(magic, start):
            raise UserError(f"this is {kind}")
