"""A design as RTLIL that needs no other file, even if it holds the soft-core's processor, which comes as Verilog."""

import shutil
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

from amaranth.back import rtlil

from snn_rpn_boards.tools import cached, run_tool
from snn_rpn_hdl.memories import UNINITIALISED
from snn_rpn_hdl.softcore.processor import CODE_CACHE, CPU_INPUTS, CPU_MODULE, CPU_OUTPUTS, DATA_CACHE
from snn_rpn_model.upstream import brief_memories

CPU_PACKAGE = "pythondata_cpu_vexriscv"


def to_rtlil(design: Any, name: str = "top") -> str:
    with brief_memories(UNINITIALISED):
        return link(rtlil.convert(design, name=name, emit_src=False))


def link(design: str) -> str:
    """Adds the processor's module to RTLIL that uses it."""
    return design + _processor() if f"cell \\{CPU_MODULE} " in design else design


def cpu_licence() -> str:
    return _cpu_file("ext/VexRiscv/LICENSE").read_text(encoding="utf-8")


def _cpu_file(name: str) -> Path:
    return Path(str(files(CPU_PACKAGE))) / "verilog" / name


def _processor() -> str:
    caches = f"VexRiscv/c:{CODE_CACHE} VexRiscv/c:{DATA_CACHE}"
    ports = (*CPU_INPUTS, *CPU_OUTPUTS)
    steps = [
        "read_verilog VexRiscv.v",
        "hierarchy -top VexRiscv",
        "proc -norom",
        "memory_collect",
        # The caches go, and their ports become the module's.
        f"select -assert-count 2 {caches}",
        f"expose -evert -sep __ {caches}",
        "hierarchy -top VexRiscv",
        "cd VexRiscv",
        # Other inputs are held at 0: no interrupt, no miss and no fault, and reset leads to address 0.
        f"select -set kept {' '.join(f'w:{port}' for port in ports)}",
        f"select -assert-count {len(ports)} x:* @kept %i",
        "delete -port x:* @kept %d",
        "setundef -undriven -zero",
        "opt -purge",
        "wreduce",
        # Four-state simulators need every register to start somewhere. Two RAM blocks are too dear for 32 registers.
        "select -assert-any a:ram_style",
        "setattr -unset ram_style",
        "setundef -zero -init -params",
        "opt_clean -purge",
        "rename -enumerate -pattern cpu_%",  # Yosys numbers what it adds later from 1 again
        "setattr -unset src",
        "setattr -mod -unset top -unset src",
        "cd",
        f"rename VexRiscv {CPU_MODULE}",
        "write_rtlil -readable cpu.il",
    ]

    def make(folder: Path) -> None:
        shutil.copy(_cpu_file("VexRiscv.v"), folder)
        run_tool("yosys", "-q", "-p", "; ".join(steps), folder=folder)

    text = (cached("cpu", [version(CPU_PACKAGE), *steps], make) / "cpu.il").read_text(encoding="utf-8")
    return text[text.index(f"module \\{CPU_MODULE}") :]
