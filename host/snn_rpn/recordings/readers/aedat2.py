"""jAER's AEDAT 2.0, from a DAVIS or a DVS128."""

import re

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.readers.binary import decode_blocks, put, read_header, whole_words
from snn_rpn.recordings.readers.source import Request, Source
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, Events

DVS128_SIZE = (128, 128)
DAVIS_SIZES = {"128": (128, 128), "208": (208, 192), "240": (240, 180), "346": (346, 260), "640": (640, 480)}
PROBE_WORDS = 64


def read(request: Request) -> Source:
    header, start = read_header(request, b"#")
    named = re.search(r"(?im)^#\s*AEChip:\s*(\S+)", header)
    chip = named[1].rpartition(".")[2].lower() if named else ""
    if not chip:
        # A DVS128 leaves the upper half of an address empty, where a DAVIS keeps its row.
        start += request.file.read(8 * PROBE_WORDS)
        addresses = whole_words(np.frombuffer(start, np.uint8), ">u4")[::2]
        is_davis = int(np.count_nonzero(addresses >> 16)) > len(addresses) / 2
    elif re.search("davis|sbret|dvs128|tmpdiff128", chip):
        is_davis = not re.search("dvs128|tmpdiff128", chip)
    else:
        raise UserError(f"the chip {chip[:40]!r} is not supported in AEDAT 2.0; a DAVIS or a DVS128 is")
    size = next((size for model, size in DAVIS_SIZES.items() if model in chip), None) if is_davis else DVS128_SIZE

    def decode(data: NDArray[np.uint8]) -> tuple[Events, int]:
        words = whole_words(data, ">i8")
        return _decode(words.astype(np.int64), is_davis), words.nbytes

    return Source("AEDAT 2.0", decode_blocks(request, start, decode), size, x_from_right=True, y_from_bottom=True)


@njit(cache=True, nogil=True)
def _decode(words: NDArray[np.int64], is_davis: bool) -> Events:
    events, count = np.empty(len(words), EVENT), 0
    for word in words:
        address, t = word >> 32, np.int32(word & 0xFFFF_FFFF)
        if is_davis:
            put(events, count, t, address >> 12 & 0x3FF, address >> 22 & 0x1FF, address >> 11 & 1)
            count += not address & (1 << 31 | 1 << 10)  # frame and IMU samples, and triggers
        else:
            put(events, count, t, address >> 1 & 0x7F, address >> 8 & 0x7F, ~address & 1)
            count += not address >> 15  # triggers
    return events[:count]
