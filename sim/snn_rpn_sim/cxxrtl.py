"""RTLIL becomes C++, and C++ a program, with tools from pip alone."""

import ctypes
import re
from pathlib import Path
from typing import Any

from snn_rpn_boards.edits import substitute
from snn_rpn_boards.tools import ToolError, run_tool
from snn_rpn_model.upstream import yosys_share

RUNTIME = yosys_share() / "include/backends/cxxrtl/runtime"
_WRITE_IF_ENABLED = """
template <class Memory, class Word> __attribute__((always_inline)) inline
void write_if_enabled(Memory &memory, unsigned index, const Word &data, const Word &mask, int priority) {
    if (mask) memory.update(index, data, mask, priority);
}
"""
# A port is never split, so logic that read one of its bits and drove another would look like a loop.
_BUFFER_OUTPUTS = [
    "iopadmap -bits -outpad pad A:Y",
    "setparam -type $pos -set A_SIGNED 0 -set A_WIDTH 1 -set Y_WIDTH 1 t:pad",
]


def write_model(rtlil: str, folder: Path, debug_level: int) -> None:
    """Writes model.cc for the module `top`. The debug level says how many signals stay visible, from 0 to 4."""
    (folder / "top.il").write_text(rtlil)
    # Split nets have no false loops through the fields of a struct, so that one evaluation settles the design.
    # `wreduce` would make new ones, by extending a sign within a wire.
    steps = ["read_rtlil top.il", "hierarchy -top top", "proc -norom", "flatten", *_BUFFER_OUTPUTS, "opt -purge"]
    steps += ["splitnets -driver", "opt -purge", f"write_cxxrtl -g{debug_level} model.cc"]
    run_tool("yosys", "-q", "-p", "; ".join(steps), folder=folder)
    (folder / "top.il").unlink()


def compile_library(rtlil: str, harness: Path, folder: Path, waves: bool = False, state: bool = False) -> None:
    """The design with a C++ harness that includes model.cc and clocks it, for `load_library`.

    With `state`, the harness can find each register and memory by its name.
    """
    write_model(rtlil, folder, debug_level=4 if waves else int(state))
    _specialise_for_one_clock(folder)
    compile_cxx("-O2", "-shared", "-fPIC", "-I.", *["-DWAVES"] * waves, harness, "-o", "model.so", folder=folder)


def recipe(source: Path) -> list[str]:
    """What a build depends on beside its design, for the cache's key: this module, and one more file."""
    return [path.read_text(encoding="utf-8") for path in (Path(__file__), source)]


def load_library(folder: Path, prototypes: dict[str, tuple[Any, ...]]) -> ctypes.CDLL:
    """A prototype is a function's result type, then its argument types."""
    library = ctypes.CDLL(str(folder / "model.so"))
    for name, (result, *arguments) in prototypes.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def _specialise_for_one_clock(folder: Path) -> None:
    """Doubles the speed of model.cc for a harness that calls `eval` and `commit` once a clock, and never `step`.

    Registers are no longer checked for change, and a write port that is not enabled queues nothing.
    """
    model = folder / "model.cc"
    commit = r"if \((p_\w+)\.commit\(observer\)\) changed = true;"
    text = substitute(commit, r"\1.curr = \1.next;", model.read_text(), author="CXXRTL")
    if "memory<" in text:
        text = substitute(r"(memory_\w+)\.update\((.*)\);", r"write_if_enabled(\1, \2);", text, author="CXXRTL")
    if set(re.findall(r"bool converged = (\w+)", text)) != {"true"}:
        raise ToolError("CXXRTL", "the design has a loop in its logic, so one evaluation would not settle it")
    model.write_text(_WRITE_IF_ENABLED + text)


def compile_cxx(*arguments: str | Path, folder: Path) -> None:
    # Banks and padded scans read past the end of a memory and ignore the result, which CXXRTL would assert on.
    flags = ["-std=c++17", "-g0", "-w", "-fno-sanitize=all", "-DCXXRTL_NDEBUG"]
    run_tool("zig", "c++", *flags, "-I", RUNTIME, *arguments, folder=folder)
