"""Speed and memory of the readers, `detect` and `render`.

    python benchmarks/files.py formats CLIP     each format: decoding alone, the model alone, and `detect`
    python benchmarks/files.py scale CLIP       `detect` on 10 and 100 million events (needs 1.5 GB of disk)
    python benchmarks/files.py commands CLIP    whole commands, from the start of the process

CLIP is any recording. `formats` and `scale` repeat it, squeezed to 240×180.
"""

import argparse
import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from snn_rpn import open_recording, preset
from snn_rpn.backends import BACKENDS
from snn_rpn.cli.choice import ConfigChoice
from snn_rpn.cli.detection_job import DetectionJob
from snn_rpn.events import join
from snn_rpn.events.sanitiser import Sanitiser
from snn_rpn.recordings.readers import open_source
from snn_rpn.recordings.readers.source import Request
from snn_rpn.recordings.reading import Reading
from snn_rpn_model.spec.formats import EVENT, Events

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from recordings import SIZE, WRITERS, evt3_words, raw_header, shifted, write

FORMAT_EVENTS = 4_000_000
REPEATS = 3
# A child's peak memory starts from its parent's, so a small process starts the command and reports on it.
LAUNCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)"""


def repeated(clip: Path, count: int) -> Iterator[Events]:
    recording = open_recording(clip)
    events = recording.read()
    events["t"] -= events["t"][0]
    for axis, old, new in zip("xy", (recording.width, recording.height), SIZE, strict=True):
        events[axis] = events[axis].astype(int) * new // old
    for lap, start in enumerate(range(0, count, len(events))):
        yield shifted(events[: count - start], lap * events["t"][-1])


def best_rates(work: Callable[[], object]) -> NDArray:
    """Millions of events a second, by the wall clock and by the CPU time of all threads."""
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter(), time.process_time()
        work()
        times.append(np.subtract((time.perf_counter(), time.process_time()), start))
    return FORMAT_EVENTS / 1e6 / np.min(times, axis=0)


def show(name: str, *figures: NDArray) -> None:
    print(f"{name:20}" + "".join(f"{wall:9.2f} ({cpu:6.2f})" for wall, cpu in figures))


def decode(path: Path) -> None:
    with ExitStack() as resources, path.open("rb") as file:
        for _ in open_source(Request(file, path, None, None, print, resources)).chunks:
            pass


def formats(clip: Path, folder: Path) -> None:
    events, config = join(repeated(clip, FORMAT_EVENTS)), preset(width=SIZE[0], height=SIZE[1])
    print("millions of events a second (of CPU time): alone, through detect, and that over the slower of its parts")
    show("the model", model := best_rates(lambda: BACKENDS["model"](config, 0).feed(events)))
    show("sanitiser", best_rates(lambda: list(Sanitiser(*SIZE).clean(np.array_split(events, 16)))))
    for name in WRITERS:
        path = write(folder, name, events)
        decoding = best_rates(partial(decode, path))
        for sensor in (SIZE, None) if name.endswith((".npy", ".csv")) else (None,):  # these do not state their size
            job = DetectionJob(ConfigChoice("default", {}, sensor), Reading(), "model", None)
            detecting = best_rates(partial(job.run, path, lambda boxes: None))
            show(name + " --sensor" * bool(sensor), decoding, detecting, detecting / np.minimum(decoding, model))
        path.unlink()


def run(*arguments: object) -> str:
    start = time.perf_counter()
    command = [sys.executable, "-c", LAUNCHER, str(Path(sys.executable).with_name("snn-rpn")), *map(str, arguments)]
    cpu_s, peak_kb = map(float, subprocess.check_output(command).split())
    return f"{time.perf_counter() - start:6.2f} s, {cpu_s:6.2f} s of CPU, {peak_kb / 1024:4.0f} MB"


def scale(clip: Path, folder: Path) -> None:
    run("detect", clip)
    for name in ("evt3.raw", "array.npy"):
        for count in (10**7, 10**8):
            with (folder / name).open("wb") as file:
                if is_raw := name.endswith(".raw"):
                    file.write(raw_header("3.0"))
                else:
                    header = {"descr": EVENT.descr, "fortran_order": False, "shape": (count,)}
                    np.lib.format.write_array_header_1_0(file, header)
                file.writelines(map(evt3_words if is_raw else np.ndarray.tobytes, repeated(clip, count)))
            print(f"{name:10} {count:11,} events: {run('detect', folder / name, '-o', folder / 'boxes.csv')}")
        (folder / name).unlink()


def commands(clip: Path, folder: Path) -> None:
    print(f"{np.ptp(open_recording(clip).read()['t']) / 1e6:.1f} s of events")
    run("render", clip, "-o", folder / "warm.png")
    print(f"{'info':12}{run('info', clip)}")
    run("detect", clip, "--backend", "rtl")
    print(f"{'--help':12}{run('--help')}\n{'detect, RTL':12}{run('detect', clip, '--backend', 'rtl')}")
    for command, suffix in (("detect", ".csv"), ("render", ".png"), ("render", ".mp4"), ("render", ".gif")):
        print(f"{command + ' ' + suffix:12}{run(command, clip, '-o', folder / f'out{suffix}')}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (formats, scale, commands)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("clip", type=Path)
    options = parser.parse_args()
    logging.disable()
    print(f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    with TemporaryDirectory() as scratch:
        parts[options.part](options.clip, Path(scratch))
