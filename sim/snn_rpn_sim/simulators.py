"""Builds a design for a simulator, and gives the cocotb runner for it."""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from cocotb_tools.config import libs_dir
from cocotb_tools.runner import Icarus, Runner, Verilator

from snn_rpn_boards.tools import ToolError, cached
from snn_rpn_boards.verilog import write_verilog
from snn_rpn_sim import cxxrtl

OLDEST_VERILATOR = 5.036  # that cocotb 2 supports
# What each simulator needs on the PATH, as a user is told.
PROGRAMS = {"cxxrtl": "nothing", "icarus": "iverilog", "verilator": f"verilator {OLDEST_VERILATOR} or later"}
_VPI = Path(str(files("cxxrtl_vpi"))) / "_cxx"
# Icarus holds the Verilog to the 2005 standard, which is what an export promises.
_BUILD_ARGUMENTS = {"icarus": ["-g2005"], "verilator": ["-Wno-fatal", "-Wno-lint", "-Wno-style"]}


def installed() -> list[str]:
    """The simulators that can run the benches."""
    verilator = shutil.which("verilator") and _verilator_version() >= OLDEST_VERILATOR
    found = {"cxxrtl": True, "icarus": shutil.which("iverilog"), "verilator": verilator}
    return [name for name in PROGRAMS if found[name]]


def _verilator_version() -> float:
    return float(subprocess.check_output(["verilator", "--version"], text=True).split()[1])


def prepare(simulator: str, rtlil: str, folder: Path, waves: bool = False) -> tuple[Runner, Path]:
    """The runner for the module `top`, and its build folder."""
    if simulator == "cxxrtl":
        return _Cxxrtl(), _build_cxxrtl(rtlil, waves)
    return prepare_verilog(simulator, [write_verilog(rtlil, folder)], folder, waves)


def prepare_verilog(simulator: str, sources: list[Path], folder: Path, waves: bool = False) -> tuple[Runner, Path]:
    runner, log = {"icarus": _Icarus, "verilator": _Verilator}[simulator](), folder / "build.log"
    try:
        runner.build(
            sources=sources,
            hdl_toplevel="top",
            build_args=_BUILD_ARGUMENTS[simulator],
            build_dir=folder,
            timescale=("1ns", "1ps"),
            waves=waves,
            always=True,
            log_file=log,
        )
    except RuntimeError:
        raise ToolError(simulator, log.read_text()) from None
    return runner, folder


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
        cocotb = ["-rdynamic", f"-L{libs_dir}", f"-Wl,-rpath,{libs_dir}", "-lcocotbvpi_verilator", "-lgpi"]
        cxxrtl.compile_cxx("-O1", "model.cc", *objects, *cocotb, "-o", "simulation", folder=folder)
        (folder / "model.cc").unlink()

    return cached("bench", [rtlil, str(waves), str(libs_dir), *recipe], make)


class _Icarus(Icarus):
    def _create_iverilog_dump_file(self) -> None:
        """cocotb's own is SystemVerilog."""
        dump = 'initial begin $dumpfile("waves.fst"); $dumpvars(0, top); end'
        self.iverilog_dump_file.write_text(f"module cocotb_iverilog_dump; {dump} endmodule\n")


class _Verilator(Verilator):
    def _set_env_build(self) -> None:
        super()._set_env_build()
        del self.env["PYTHONPATH"]  # the build runs any `python3`, which this one's standard library may break


class _Cxxrtl(Runner):
    """Only runs what `_build_cxxrtl` built."""

    supported_gpi_interfaces = {"verilog": ["vpi"]}  # noqa: RUF012

    def _set_env_test(self) -> None:
        super()._set_env_test()
        self.env["COCOTB_TRUST_INERTIAL_WRITES"] = "1"  # or writes land a step late
        if self.waves:
            self.env["CXXRTL_VPI_VCD"] = "waves.vcd"

    def _test_command(self) -> list[list[str]]:
        return [[str(self.build_dir / "simulation")]]

    def _simulator_in_path(self) -> None:
        pass

    def _nothing(self, _: Sequence[Any] | Mapping[str, object] = ()) -> list[Any]:
        return []

    _build_command = _get_include_options = _get_define_options = _get_parameter_options = _nothing  # type: ignore[assignment]
