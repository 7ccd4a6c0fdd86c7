"""Vivado's project, which is run if Vivado is installed. Yosys counts its cells."""

import re
import shutil
from pathlib import Path

from snn_rpn_boards.board import Implementation
from snn_rpn_boards.limits import TooSlow, refuse_overflow
from snn_rpn_boards.tools import ToolError, progress, run_program, versions
from snn_rpn_boards.verilog import write_verilog
from snn_rpn_boards.xc7.cells import resources_used
from snn_rpn_boards.yosys import synthesise

SYNTHESIS = ["synth_xilinx -family xc7 -flatten -top top", "tee -q -o ram.txt select -list t:RAMB*"]


def is_installed() -> bool:
    return bool(shutil.which("vivado"))


def implement(available: dict[str, int], folder: Path, clock_mhz: float) -> Implementation:
    used = resources_used(synthesise(folder, *SYNTHESIS))
    refuse_overflow(used, available)
    write_verilog((folder / "top.il").read_text(), folder, attributes=True)
    if not is_installed():
        return Implementation("Yosys alone", versions("yosys"), used, available)
    fmax_mhz, version = run(folder, clock_mhz)
    tools = {"vivado": version} | versions("yosys")
    return Implementation("Vivado; cells by Yosys", tools, used, available, "top.bit", fmax_mhz)


def run(folder: Path, clock_mhz: float) -> tuple[float, str]:
    """Returns Fmax and Vivado's version. Vivado writes a bitstream even when timing is missed."""
    with progress("Running Vivado"):
        command = [str(shutil.which("vivado")), "-mode", "batch", "-log", "vivado.log", "-source", "top.tcl"]
        run_program("Vivado", command, folder)
    report = folder / "top_timing.rpt"
    timing = report.read_text()
    slack = re.search(r"WNS\(ns\).*\n[ -]+\n +(-?\d+\.\d+)", timing)
    if not slack:
        raise ToolError("Vivado", f"{report.name} has no timing summary")
    fmax_mhz = 1000 / (1000 / clock_mhz - float(slack[1]))
    if fmax_mhz < clock_mhz:
        raise TooSlow(fmax_mhz, clock_mhz, report)
    if "All user specified timing constraints are met" not in timing:
        raise ToolError("Vivado", f"a hold time or a pulse width is violated; see {report}")
    version = re.search(r"Tool Version *: *Vivado v\.?(\S+)", timing)
    return round(fmax_mhz, 1), version[1] if version else "unknown"
