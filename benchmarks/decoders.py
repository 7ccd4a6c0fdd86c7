"""Speed and memory of decoding each format that comes in packets, chunks or messages.

    python benchmarks/decoders.py CLIP [NAME...]

CLIP is any recording. It is squeezed to 240×180, encoded once, and stored 2 and 16 times over. A packet or a message
holds 2,000 events. Each file is decoded in a process of its own, whose peak memory Linux reports.
"""

import argparse
import logging
import re
import struct
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from snn_rpn.recordings.readers import open_source
from snn_rpn.recordings.readers.source import Request
from snn_rpn_model.spec.formats import Events

sys.path.append(str(Path(__file__).parents[1] / "tests"))

LAPS = (2, 16)
PACKET_EVENTS, ECF_EVENTS, CHUNK_BYTES = 2000, 16384, 768 << 10
REPEATS = 3


def writers(events: Events) -> dict[str, Callable[[Path, int], object]]:
    """Each takes a path and a number of laps."""
    import h5py

    import bags
    import metavision
    import recordings

    messages = cache(partial(bags.messages, events, count=PACKET_EVENTS))

    def bag(encoding: str, path: Path, laps: int, **options: object) -> None:
        kind, datas = messages(encoding, path.suffix != ".bag")
        options |= {} if path.suffix == ".db3" else {"chunk_bytes": CHUNK_BYTES}
        bags.CONTAINERS[path.suffix](path, {"/events": (kind, datas * laps)}, **options)

    def aedat4(compression: str, path: Path, laps: int) -> None:
        recordings.write_dv(path, events, compression=compression, packet_events=PACKET_EVENTS)
        data = path.read_bytes()
        start = stop = 18 + struct.unpack_from("<I", data, 14)[0]
        for _ in range(0, len(events), PACKET_EVENTS):
            stop += 8 + struct.unpack_from("<I", data, stop + 4)[0]
        path.write_bytes(data[:start] + data[start:stop] * laps)

    def ecf(mode: str, path: Path, laps: int) -> None:
        metavision.write_metavision(path, events[: len(events) // ECF_EVENTS * ECF_EVENTS], mode)
        with h5py.File(path, "r+") as file:
            stored, length = file["CD/events"], len(file["CD/events"])
            stored.resize((length * laps,))
            for start in range(length, length * laps, ECF_EVENTS):
                stored.id.write_direct_chunk((start,), stored.id.read_direct_chunk((start % length,))[1])

    def whole(write: Callable[..., object], path: Path, laps: int, **options: object) -> None:
        laid_out = [recordings.shifted(events, lap * events["t"][-1]) for lap in range(laps)]
        write(path, np.concatenate(laid_out), **options)

    return {
        "evt21.raw": partial(whole, recordings.write_evt21),
        "aedat31.aedat": partial(whole, recordings.write_aedat3),
        "nmnist.bin": partial(whole, recordings.write_nmnist),
        **{f"{method}.aedat4": partial(aedat4, method) for method in ("NONE", "LZ4", "ZSTD")},
        "metavision.hdf5": partial(whole, metavision.write_metavision),
        **{f"ecf {mode}.hdf5": partial(ecf, mode) for mode in metavision.MODES},
        "plain.mat": partial(whole, recordings.write_mat),
        "compressed.mat": partial(whole, recordings.write_mat, do_compression=True),
        **{f"{name}{suffix}": partial(bag, name) for name in ("EventArray", "evt3") for suffix in bags.CONTAINERS},
        **{f"{name}.mcap": partial(bag, name) for name in ("mono", "libcaer", "libcaer_cmp")},
        "EventArray lz4.bag": partial(bag, "EventArray", compression="LZ4"),
        "evt3 zstd.mcap": partial(bag, "evt3", compression="ZSTD"),
        "evt3 bz2.bag": partial(bag, "evt3", compression="BZ2"),
    }


def decode(path: Path) -> None:
    rates = []
    for _ in range(REPEATS):
        start_s = time.process_time()
        with ExitStack() as resources, path.open("rb", buffering=1 << 16) as file:
            count = sum(map(len, open_source(Request(file, path, None, None, print, resources)).chunks))
        rates.append(count / 1e6 / (time.process_time() - start_s))
    peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    print(f"{count:12,} events {max(rates):6.1f} M/s of CPU {peak_kb / 1024:4.0f} MB")


def main(clip: Path, names: list[str]) -> None:
    from files import repeated

    from snn_rpn import open_recording

    events = next(repeated(clip, len(open_recording(clip).read())))
    for name, write in writers(events).items():
        if names and not any(part in name for part in names):
            continue
        figures = []
        for laps in LAPS:
            with TemporaryDirectory() as folder:
                write(path := Path(folder) / name, laps)
                command = [sys.executable, __file__, str(path), "--decode"]
                figures.append(subprocess.check_output(command, text=True).rstrip())
        print(f"{name:24}", *figures, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("names", nargs="*", help="only the formats whose names hold one of these")
    parser.add_argument("--decode", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    logging.disable()
    decode(options.clip) if options.decode else main(options.clip, options.names)
