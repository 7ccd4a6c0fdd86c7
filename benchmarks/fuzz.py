"""Fuzzes one decoder, guided by coverage, with Numba's bounds checks on. It needs the extras `dev` and `fuzz`.

    python benchmarks/fuzz.py TARGET FOLDER [--seconds 600]

FOLDER keeps the corpus and any input that fails. Give each such input a test in tests/test_fuzzing.py.

The fuzzer cannot see into compiled code. So each kernel runs twice: as Python on copies of its arguments, only to show
which branches an input takes, and then compiled, which is what is judged.
"""

import argparse
import importlib
import os
import pkgutil
import resource
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FunctionType, ModuleType
from typing import Any

import atheris
import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))

BLOCK_BYTES = 251  # so that words and packets straddle blocks
LIMITS = ["-timeout=60", "-rss_limit_mb=2048", "-print_final_stats=1"]


def is_kernel(item: Any) -> bool:
    return hasattr(item, "py_func")


def as_python(kernel: Any, twins: dict[Any, Callable]) -> Callable:
    """An instrumented copy, which calls such copies of other kernels."""
    if kernel not in twins:
        scope = dict(kernel.py_func.__globals__)
        twins[kernel] = atheris.instrument_func(FunctionType(kernel.py_func.__code__, scope))
        scope |= {name: as_python(item, twins) for name, item in scope.items() if is_kernel(item)}
        scope["put"] = lambda *_: None  # NumPy would refuse what compiled code truncates
    return twins[kernel]


def run_twice(kernel: Any, twin: Callable) -> Callable:
    def copy(value: Any) -> Any:
        return (
            value.copy().view(np.recarray if value.dtype.names else np.ndarray)
            if isinstance(value, np.ndarray)
            else value
        )

    def both(*arguments: Any) -> Any:
        with suppress(ArithmeticError), np.errstate(all="ignore"):
            twin(*map(copy, arguments))
        return kernel(*arguments)

    return both


def instrument(module: ModuleType, twins: dict[Any, Callable]) -> None:
    own = {name: item for name, item in vars(module).items() if getattr(item, "__module__", "") == module.__name__}
    for item in own.values():
        for member in vars(item).values() if isinstance(item, type) else [item]:
            if isinstance(member, FunctionType) and member.__code__.co_filename == module.__file__:
                atheris.instrument_func(member)
    # Python calls those that release the GIL. The others must stay as they are, for kernels to call.
    entries = [item for item in own.values() if is_kernel(item) and item.targetoptions.get("nogil")]
    wrapped = {id(kernel): run_twice(kernel, as_python(kernel, twins)) for kernel in entries}
    for name, item in list(vars(module).items()):
        if id(item) in wrapped:
            setattr(module, name, wrapped[id(item)])
        elif isinstance(item, dict) and name.isupper():  # a table of kernels
            rows = {key: row for key, row in item.items() if isinstance(row, tuple)}
            item |= {key: tuple(wrapped.get(id(cell), cell) for cell in row) for key, row in rows.items()}


def fuzz(name: str, folder: Path, seconds: int, scratch: Path) -> None:
    from fuzz_targets import TARGETS
    from snn_rpn.recordings import readers
    from snn_rpn.recordings.readers import binary

    target, corpus, twins = TARGETS[name], folder / name, {}
    corpus.mkdir(parents=True, exist_ok=True)
    seeds = list(target.seeds(scratch))
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
        target.decode(seed, scratch / "input.raw")  # compiles before the clock starts
    names = [found.name for found in pkgutil.walk_packages(readers.__path__, f"{readers.__name__}.")]
    for module in [readers, *map(importlib.import_module, names)]:
        instrument(module, twins)
    binary.BLOCK_BYTES = BLOCK_BYTES
    print(f"start-up took {sum(os.times()[:2]):.0f} s of CPU", flush=True)
    options = [f"-max_total_time={seconds}", f"-max_len={2 * max(map(len, seeds)) + 256}", *LIMITS]
    atheris.Setup(
        [name, str(corpus), f"-artifact_prefix={corpus}-", *options], lambda data: target.check(data, scratch)
    )
    atheris.Fuzz()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("target", help="a name in tests/fuzz_targets.py")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--scratch", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.scratch:
        fuzz(given.target, given.folder, given.seconds, given.scratch)
    # The fuzzer ends its process without a return. Numba's cache does not tell checked code from unchecked.
    with TemporaryDirectory() as temporary:
        checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(given.folder / "kernels")}
        status = subprocess.run([sys.executable, *sys.argv, "--scratch", temporary], env=checked).returncode
    print(f"{given.target}: {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]):.0f} s of CPU in all")
    sys.exit(status)
