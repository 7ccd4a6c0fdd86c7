"""Each decoder of ours as a function of bytes, with small valid inputs to start from. `benchmarks/fuzz.py` runs them.

A target may read its bytes or refuse them with a one-line `UserError`. Anything else is a fault.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name

import numpy as np
import scipy.io

import bags
import recordings
from metavision import MODES, ecf_chunk
from snn_rpn import UserError
from snn_rpn.recordings.readers import ecf
from snn_rpn.recordings.readers.packets import DAMAGE
from snn_rpn.recordings.readers.ros import payloads
from snn_rpn.recordings.readers.source import Request
from snn_rpn_model.spec.formats import EVENT

FEW = recordings.moving_square(8, 20_000)
MESSAGE_KINDS = [(kind, is_cdr) for kind in (bags.ARRAY, bags.PACKET) for is_cdr in (False, True)]


@dataclass
class Target:
    decode: Callable  # takes the bytes and a scratch path
    seeds: Callable  # takes a scratch folder

    def check(self, data, folder):
        try:
            self.decode(data, folder / "input.raw")
        except UserError as error:
            assert len(str(error).splitlines()) == 1


def _read(reader, header, data, path):
    path.write_bytes(header + data)
    with ExitStack() as resources, path.open("rb") as file:
        request = Request(file, path, None, None, lambda _: None, resources, metavision_clock=len(data) % 3 == 0)
        for events in resolve_name(f"snn_rpn.recordings.readers{reader}")(request).chunks:
            assert events.dtype == EVENT


def _ecf(data, _):
    with suppress(*DAMAGE):
        ecf.decode(data)


def _message(data, _):
    with suppress(*DAMAGE):
        payload = payloads.parse(data[1:], *MESSAGE_KINDS[sum(data[:1]) % len(MESSAGE_KINDS)])
        list(payloads.PayloadDecoder(payload.encoding).decode(payload))


def _message_seeds(_):
    for encoding in bags.ENCODINGS:
        for is_cdr in (False, True):
            kind, datas = bags.messages(FEW, encoding, is_cdr)
            yield bytes([MESSAGE_KINDS.index((kind, is_cdr))]) + datas[-1]


def _files(reader, suffix, *writers):
    def seeds(folder):
        for write in writers:
            write(path := folder / f"seed{suffix}", FEW)
            yield path.read_bytes()
            path.unlink()

    return Target(partial(_read, reader, b""), seeds)


def _words(version, *encoders):
    read = partial(_read, ".prophesee:read_raw", recordings.raw_header(version))
    return Target(read, lambda _: [encode(FEW) for encode in encoders])


def _short_bag(path, events, **options):
    """Without the 4 kB that pad its header."""
    data = bags.write_bag(path, events, "mono", count=4, **options).read_bytes()
    at = 17 + int.from_bytes(data[13:17], "little")
    padding = int.from_bytes(data[at : at + 4], "little")
    index_at = data.index(b"index_pos=") + 10
    index = (int.from_bytes(data[index_at : index_at + 8], "little") - padding).to_bytes(8, "little")
    path.write_bytes(data[:index_at] + index + data[index_at + 8 : at] + bytes(4) + data[at + 4 + padding :])


def _table(events):
    return np.stack([events[name] for name in "txyp"], axis=1)


def _nested_mat(path, events, **options):
    scipy.io.savemat(path, {"a": {"b": "text", "events": _table(events)}}, **options)


TARGETS = {
    "evt2": _words("2.0", recordings.evt2_words),
    "evt21": _words("2.1", recordings.evt21_words, partial(recordings.evt21_words, order="legacy")),
    "evt3": _words("3.0", recordings.evt3_words),
    "headers": _files(":open_source", ".raw", recordings.write_dat, recordings.write_evt21, recordings.write_evt3),
    "event_stream": _files(".event_stream:read", ".es", recordings.write_es),
    "nus": _files(".nus:read", ".bin", recordings.write_nus),
    "nmnist": _files(".nmnist:read", ".bin", recordings.write_nmnist),
    "aedat2": _files(".aedat2:read", ".aedat", recordings.write_aedat2, partial(recordings.write_aedat2, size=None)),
    "aedat3": _files(".aedat3:read", ".aedat", recordings.write_aedat3),
    "aedat4": _files(
        ".aedat4:read",
        ".aedat4",
        *(partial(recordings.write_dv, compression=method, packet_events=3) for method in ("NONE", "LZ4", "ZSTD")),
    ),
    "ecf": Target(_ecf, lambda _: [ecf_chunk(FEW, mode) for mode in MODES]),
    "ros_messages": Target(_message, _message_seeds),
    "ros1": _files(".ros.ros1:read", ".bag", *(partial(_short_bag, compression=each) for each in (None, "LZ4", "BZ2"))),
    "mcap": _files(
        ".ros.mcap:read",
        ".mcap",
        *(
            partial(bags.write_bag, encoding="mono", count=4, enable_crcs=False, **options)
            for options in ({}, {"compression": "ZSTD"}, {"use_chunking": False})
        ),
    ),
    "matlab": _files(
        ".matlab:read", ".mat", recordings.write_mat, _nested_mat, partial(_nested_mat, do_compression=True)
    ),
    "npz": _files(
        ".numpy_files:read_npz",
        ".npz",
        recordings.write_npz,
        lambda path, events: np.savez(path, np.asfortranarray(_table(events))),
    ),
}
