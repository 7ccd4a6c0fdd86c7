"""jAER's AEDAT 1.0 and 2.0, from a DAVIS, a DVS128 or the v2e simulator."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snn_rpn.recordings.readers.binary import decode_blocks, put, read_header, whole_words
from snn_rpn.recordings.readers.chips import chip_size
from snn_rpn.recordings.readers.source import Request, Source
from snn_rpn_model.compiling import njit
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, Events


class Layout(NamedTuple):
    """Of an address."""

    x_shift: int
    x_mask: int
    y_shift: int
    y_mask: int
    p_shift: int
    on: int
    other_bits: int  # set in frame and IMU samples, and in triggers


DAVIS = Layout(12, 0x3FF, 22, 0x1FF, 11, 1, 1 << 31 | 1 << 10)
DVS128 = Layout(1, 0x7F, 8, 0x7F, 0, 0, 0xFFFF_8000)
DVS640 = Layout(1, 0x3FF, 11, 0x3FF, 0, 1, 0xFFE0_0000)
LAYOUTS = {"dvs128|tmpdiff128": DVS128, "dvs640": DVS640, "davi|sbret|dvs240": DAVIS}
SIZES = {
    DAVIS: ((128, 128), (208, 192), (240, 180), (346, 260), (640, 480)),
    DVS128: ((128, 128),),
    DVS640: ((640, 480),),
}
V2E_DAVIS_SIZES = ((240, 180), (346, 260))
ANY_DAVIS = "davi346"  # as aedat4to2 names every camera
PROBE_WORDS = 64


def read(request: Request) -> Source:
    header, start = read_header(request, b"#")
    version, word = ("1.0", ">u2,>i4") if header.startswith("#!AER-DAT1") else ("2.0", ">u4,>i4")
    named = re.search(r"(?im)^#\s*AEChip:\s*(\S+)", header)
    chip = named[1].rpartition(".")[2].lower() if named else ""
    is_v2e = not chip and bool(re.search(r"\bin v2e\b", header))
    if chip:
        layout = next((layout for pattern, layout in LAYOUTS.items() if re.search(pattern, chip)), None)
    else:
        start += request.file.read(8 * PROBE_WORDS)
        layout = _layout_of(whole_words(np.frombuffer(start + request.file.peek(), np.uint8), word)["f0"], is_v2e)
    if layout is None:
        raise UserError(f"the chip {chip[:40]!r} is not supported in AEDAT {version}; a DAVIS, DVS128 or DVS640 is")
    size = chip_size(chip) if layout == DAVIS else SIZES[layout][0]
    possible = () if size and chip != ANY_DAVIS else V2E_DAVIS_SIZES if is_v2e else SIZES[layout]

    def decode(data: NDArray[np.uint8]) -> tuple[Events, int]:
        words = whole_words(data, word)
        return _decode(words["f0"].astype(np.uint32), words["f1"].astype(np.int32), *layout), words.nbytes

    chunks = decode_blocks(request, start, decode)
    return Source(f"AEDAT {version}", chunks, size, possible_sizes=possible, x_from_right=True, y_from_bottom=True)


def _layout_of(addresses: NDArray, is_v2e: bool) -> Layout:
    """A DAVIS keeps its row in the top ten bits, a DVS640 leaves those empty, and a DVS128 the top sixteen."""
    addresses = addresses.astype(np.uint32)
    upper = addresses[addresses >> 16 != 0]
    if len(upper) <= len(addresses) / 8 and not is_v2e:
        return DVS128
    is_davis = np.count_nonzero(upper >> 22) > len(upper) / 2 or not (addresses & 0x7FF).any()
    return DAVIS if is_davis else DVS640


@njit(cache=True, nogil=True)
def _decode(
    addresses: NDArray[np.uint32],
    times: NDArray[np.int32],
    x_shift: int,
    x_mask: int,
    y_shift: int,
    y_mask: int,
    p_shift: int,
    on: int,
    other_bits: int,
) -> Events:
    events, count = np.empty(len(addresses), EVENT), 0
    for index in range(len(addresses)):
        address = np.int64(addresses[index])
        x, y = address >> x_shift & x_mask, address >> y_shift & y_mask
        put(events, count, times[index], x, y, address >> p_shift & 1 == on)
        count += not address & other_bits
    return events[:count]
