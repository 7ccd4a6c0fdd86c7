"""A writer of Metavision's HDF5, with an ECF encoder that is told which of the three modes to use."""

import itertools
import struct

import h5py
import numpy as np

from recordings import SIZE

RECORD = np.dtype({"names": list("xypt"), "formats": ["<u2", "<u2", "<i2", "<i8"], "offsets": [0, 2, 4, 8]})
MODES = {"all packed": 2, "columns packed": 1, "masked": 0}


def _runs(values):
    return [(value, len(list(run))) for value, run in itertools.groupby(values.tolist())]


def _lengths(values, word, bits):
    ones = 2**bits - 1
    return b"".join(
        struct.pack(word, value << bits | min(length, ones)) + struct.pack("<H", length) * (length >= ones)
        for value, length in _runs(values)
    )


def _times(times):
    data, now = bytearray(), int(times[0])
    for t, length in _runs(times):
        if t - now >= 15:
            data += bytes(0xF0 | int(digit, 16) for digit in reversed(f"{t - now:x}"))
            now = t
        data += bytes([t - now << 4 | min(length, 15)]) + struct.pack("<H", length) * (length >= 15)
        now = t
    return data


def _four_in_three(values, word):
    q = 2 * np.dtype(word).itemsize
    first, second, third, fourth = np.pad(values, (0, -len(values) % 4)).reshape(-1, 4).T
    words = [first * 2**q + second % 2**q, second // 2**q * 4**q + third % 4**q, third // 4**q * 8**q + fourth]
    return np.stack(words, axis=1).astype(word).tobytes()


def _masks(columns):
    words, last = [], None
    for x in columns.tolist():
        if words and last < x <= (words[-1] >> 5) + 5:
            words[-1] |= 32 >> x - (words[-1] >> 5)
        else:
            words.append(x << 5)
        last = x
    words[-1] |= last < (words[-1] >> 5) + 5  # as Prophesee's encoder may, from what its buffer held before
    return np.array(words, "<u2").tobytes()


def ecf_chunk(events, mode):
    t, x, y, p = (events[name].astype(np.int64) for name in "txyp")
    start = struct.pack("<Iq", len(t) << 2 | MODES[mode], t[0]) + _times(t)
    if mode == "all packed":
        return start + _four_in_three(y << 12 | x << 1 | p, "<u4")
    rest = _four_in_three(x << 1 | p, "<u2") if mode == "columns packed" else _masks(x) + _lengths(p, "B", 7)
    return start + _lengths(y, "<H", 5) + rest


def write_metavision(path, events, mode=None, chunk=16384, size=SIZE, **attributes):
    with h5py.File(path, "w") as file:
        file.attrs.update({"geometry": "{}x{}".format(*size), **attributes})
        file["EXT_TRIGGER/events"] = np.zeros(3, [("p", "<i2"), ("t", "<i8"), ("id", "<i2")])
        packing = {"compression": 0x8ECF, "allow_unknown_filter": True} if mode else {}
        stored = file.create_dataset("CD/events", len(events), RECORD, chunks=chunk, maxshape=(None,), **packing)
        if mode:
            for start in range(0, len(events), chunk):
                stored.id.write_direct_chunk((start,), ecf_chunk(events[start : start + chunk], mode))
        else:
            stored[:] = events[list("xypt")].astype(RECORD)
    return path
