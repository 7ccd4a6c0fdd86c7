"""From a configuration to a bitstream and a report."""

import json
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path
from typing import Any

from snn_rpn_boards.board import Board
from snn_rpn_boards.cores import make_core
from snn_rpn_boards.netlist import link
from snn_rpn_boards.rate import cycles_per_event
from snn_rpn_boards.tools import ToolError
from snn_rpn_boards.top import Top
from snn_rpn_hdl.memories import UNINITIALISED, memory_bits
from snn_rpn_hdl.system import System
from snn_rpn_hdl.upstream import brief_memories
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.config_file import to_toml
from snn_rpn_model.spec.errors import UserError

Report = dict[str, Any]


def build(
    board: Board,
    config: Config,
    folder: Path,
    *,
    device: str | None = None,
    clock_mhz: float | None = None,
    clustering: str = "host",
    port_options: dict[str, Any] | None = None,
) -> Report:
    """Works in `folder`/project. Only a build that succeeds replaces the bitstream, report.json and config.toml."""
    device = (device or next(iter(board.devices))).upper()
    for name, value, choices in (("device", device, board.devices), ("clustering", clustering, board.clock_mhz)):
        if value not in choices:
            raise UserError(f"{name} = {value!r} is not one of {', '.join(choices)} on this board")
    clock_mhz = board.clock_mhz[clustering] if clock_mhz is None else clock_mhz
    platform, fabric = _rtlil_platform(board.devices[device]), board.family.fabric
    board.family.check_clock(clock_mhz)
    core = make_core(config, clustering, fabric)
    core_bits = sum(memory_bits(core).values())
    board.family.check_memory(platform, core_bits)

    model = board.devices[device].__name__.removesuffix("Platform").rstrip("_")
    system = System(config, core=core, clock_hz=clock_mhz * 1e6, name=model, port_options=port_options, **board.buffers)
    project = folder / "project"
    _write_project(platform, Top(board, system, clock_mhz), project)
    result = board.family.implement(platform, project, clock_mhz)

    cycles = cycles_per_event(config, fabric, clock_mhz)
    report = {
        "device": platform.device,
        "clustering": clustering,
        "sensor": f"{config.width}x{config.height}",
        "sensor_port": {"camera": system.port.camera, **asdict(system.port)},
        "clock_mhz": clock_mhz,
        "cycles_per_event": round(cycles, 3),
        "events_per_second": round(clock_mhz * 1e6 / cycles),
        "memory_bits": core_bits,
        **asdict(result),
    }
    if result.bitstream:
        (project / result.bitstream).replace(folder / result.bitstream)
    (folder / "config.toml").write_text(to_toml(config))
    (folder / "report.json").write_text(json.dumps(report, indent=2) + "\n")
    return report


def _rtlil_platform(base: Any) -> Any:
    """A board's platform, whose project is the design as RTLIL, and the vendor's constraints and scripts.

    Amaranth's Verilog is left out: it spells out every word of every memory, which takes the tools minutes.
    """

    class RtlilPlatform(base):
        @property
        def file_templates(self) -> dict[str, str]:
            templates = super().file_templates
            constraints = {name: text for name, text in templates.items() if name.endswith(("lpf", "pcf", "xdc"))}
            scripts = {name: text for name, text in templates.items() if name.endswith("tcl")}
            if not constraints:
                raise ToolError("Amaranth", f"it writes no file of constraints for {base.__name__}")
            return constraints | scripts | {"{{name}}.il": "{{emit_rtlil()}}"}

    return RtlilPlatform()


def _write_project(platform: Any, top: Top, project: Path) -> None:
    with brief_memories(UNINITIALISED):
        plan = platform.prepare(top, "top")
    plan.files["top.il"] = link(plan.files["top.il"])
    plan.extract(project)


def summary(folder: Path, report: Report) -> str:
    totals = report["available"]
    cells = (
        f"{name} {used:,} of {totals[name]:,}" if name in totals else f"{name} {used:,}"
        for name, used in report["cells"].items()
    )
    lines = [f"{report['device']}, {report['sensor']}, by {report['tools']}: {', '.join(cells)}"]
    if report["bitstream"]:
        rate = f"{report['events_per_second'] / 1e6:.4g} M events/s at peak"
        lines.append(f"Timing is met: {report['fmax_mhz']} MHz for a clock of {report['clock_mhz']:g} MHz, so {rate}.")
        lines.append(f"Bitstream: {folder / report['bitstream']}")
    else:
        lines.append("NO BITSTREAM WAS MADE, and timing was not checked: Vivado is not on the PATH.")
        lines.append(f"Its project is complete: in {folder / 'project'}, run vivado -mode batch -source top.tcl")
    return "\n".join(lines)


def check_programmer(board: Board) -> None:
    if not shutil.which(board.programmer[0]):
        raise UserError(f"--program needs {board.programmer[0]} on the PATH")


def program(board: Board, folder: Path, report: Report) -> None:
    if not report["bitstream"]:
        raise UserError("no bitstream was made, so there is nothing to program")
    if subprocess.run([*board.programmer, (folder / report["bitstream"]).resolve()]).returncode:
        raise UserError(f"{board.programmer[0]} failed; is the board plugged in?")
