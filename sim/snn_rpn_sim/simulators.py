"""Builds a design for a simulator, with cocotb linked in, by the steps that cocotb gives for a flow of one's own."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from cocotb_tools.config import lib_entry, libs_dir, pygpi_entry_point, share_dir
from find_libpython import find_libpython

from snn_rpn_boards.tools import ToolError, cached
from snn_rpn_boards.verilog import write_verilog
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.upstream import cxxrtl_vpi_sources
from snn_rpn_sim import cxxrtl

OLDEST_VERILATOR = 5.036  # that cocotb 2 supports
# What each simulator needs on the PATH, as a user is told.
PROGRAMS = {"cxxrtl": "nothing", "icarus": "iverilog", "verilator": f"verilator {OLDEST_VERILATOR} or later"}
_VPI = cxxrtl_vpi_sources()
_TIMESCALE = "1ns/1ps"
_LINK_COCOTB = [f"-L{libs_dir}", f"-Wl,-rpath,{libs_dir}", "-lcocotbvpi_verilator"]
_WRITE_AT_ONCE = {"COCOTB_TRUST_INERTIAL_WRITES": "1"}  # or writes land a step late


@dataclass(frozen=True)
class Simulation:
    """A built design, whose module is `top`."""

    command: list[str | Path]
    variables: dict[str, str] = field(default_factory=dict)  # of the environment, that its simulator needs

    def run(self, variables: dict[str, str], folder: Path, log: Path) -> None:
        """`variables` tell cocotb which tests to run. Its results file says how they went, and the exit status not."""
        libpython = os.environ.get("LIBPYTHON_LOC") or find_libpython()
        if not libpython:
            raise UserError("cocotb needs this Python's shared library, libpython, which is not installed")
        cocotb = {
            "GPI_USERS": f"{libpython};{pygpi_entry_point()}",
            "PYGPI_PYTHON_BIN": sys.executable,
            "PYTHONPATH": os.pathsep.join(sys.path),
            "COCOTB_TOPLEVEL": "top",
        }
        environment = os.environ | cocotb | self.variables | variables
        with log.open("w") as output:
            subprocess.run(self.command, cwd=folder, env=environment, stdout=output, stderr=subprocess.STDOUT)


def installed() -> list[str]:
    """The simulators that can run the benches."""
    verilator = shutil.which("verilator") and _verilator_version() >= OLDEST_VERILATOR
    found = {"cxxrtl": True, "icarus": shutil.which("iverilog"), "verilator": verilator}
    return [name for name in PROGRAMS if found[name]]


def _verilator_version() -> float:
    return float(subprocess.check_output(["verilator", "--version"], text=True).split()[1])


def prepare(simulator: str, rtlil: str, folder: Path, waves: bool = False) -> Simulation:
    if simulator == "cxxrtl":
        variables = _WRITE_AT_ONCE | ({"CXXRTL_VPI_VCD": "waves.vcd"} if waves else {})
        return Simulation([_build_cxxrtl(rtlil, waves) / "simulation"], variables)
    return prepare_verilog(simulator, [write_verilog(rtlil, folder)], folder, waves)


def prepare_verilog(simulator: str, sources: list[Path], folder: Path, waves: bool = False) -> Simulation:
    build = {"icarus": _build_icarus, "verilator": _build_verilator}[simulator]
    return build([source.resolve() for source in sources], folder.resolve(), waves)


def _build_icarus(sources: list[Path], folder: Path, waves: bool) -> Simulation:
    (folder / "options.f").write_text(f"+timescale+{_TIMESCALE}\n")
    # The Verilog is held to the 2005 standard, which is what an export promises.
    command: list[str | Path] = ["iverilog", "-g2005", "-f", "options.f", "-o", "simulation.vvp", "-s", "top", *sources]
    if waves:
        dump = 'initial begin $dumpfile("waves.fst"); $dumpvars(0, top); end'
        (folder / "dump.v").write_text(f"module dump_waves; {dump} endmodule\n")
        command += ["-s", "dump_waves", "dump.v"]
    _compile("icarus", command, folder)
    waves_format = "-fst" if waves else "-none"
    return Simulation(["vvp", "-m", lib_entry("vpi", "icarus"), folder / "simulation.vvp", waves_format])


def _build_verilator(sources: list[Path], folder: Path, waves: bool) -> Simulation:
    trace = ["--trace"] if waves else []
    options = ["--cc", "--exe", "--build", "-j", "0", "-Mdir", ".", "-o", "simulation", "--timescale", _TIMESCALE]
    options += ["--top-module", "top", "-Wno-fatal", "-Wno-lint", "-Wno-style", *trace]
    options += ["--vpi", "--public-flat-rw", "--prefix", "Vtop", "-LDFLAGS", " ".join(_LINK_COCOTB)]
    _compile("verilator", ["verilator", *options, share_dir / "lib/verilator/verilator.cpp", *sources], folder)
    return Simulation([folder / "simulation", *trace], _WRITE_AT_ONCE)


def _compile(simulator: str, command: list[str | Path], folder: Path) -> None:
    log = folder / "build.log"
    with log.open("w") as output:
        result = subprocess.run(command, cwd=folder, stdout=output, stderr=subprocess.STDOUT)
    if result.returncode:
        raise ToolError(simulator, log.read_text())


def _build_cxxrtl(rtlil: str, waves: bool) -> Path:
    capi = cxxrtl.RUNTIME / "cxxrtl/capi"
    support = [capi / "cxxrtl_capi.cc", capi / "cxxrtl_capi_vcd.cc", *sorted((_VPI / "src").glob("*.cc"))]
    recipe = cxxrtl.recipe(Path(__file__))

    def make_support(folder: Path) -> None:
        for source in support:
            flags = ["-O1", "-DCXXRTL_VPI_COCOTB", f"-I{_VPI / 'include'}"]
            cxxrtl.compile_cxx(*flags, "-c", source, "-o", f"{source.stem}.o", folder=folder)

    def make(folder: Path) -> None:
        objects = sorted(cached("vpi", [str(_VPI), *recipe], make_support).glob("*.o"))
        cxxrtl.write_model(rtlil, folder, debug_level=4 if waves else 2)
        cocotb = ["-rdynamic", *_LINK_COCOTB, "-lgpi"]
        cxxrtl.compile_cxx("-O1", "model.cc", *objects, *cocotb, "-o", "simulation", folder=folder)
        (folder / "model.cc").unlink()

    return cached("bench", [rtlil, str(waves), str(libs_dir), *recipe], make)
