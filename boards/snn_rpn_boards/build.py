"""From a configuration to a bitstream and a report."""

import json
import shutil
import subprocess
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from snn_rpn_boards.advice import advise
from snn_rpn_boards.board import Board
from snn_rpn_boards.design import Design
from snn_rpn_boards.limits import TooLarge, TooSlow, refuse_overflow
from snn_rpn_boards.netlist import link
from snn_rpn_boards.rate import cycles_per_event
from snn_rpn_boards.tools import ToolError
from snn_rpn_boards.top import Top
from snn_rpn_hdl.memories import UNINITIALISED, memory_bits
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.config_file import to_toml
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.upstream import brief_memories

Report = dict[str, Any]
COUNT_SLACK = 0.1  # synthesis may find a few RAM blocks unused, so it has the last word on a near miss


def build(
    board: Board,
    config: Config,
    folder: Path,
    *,
    device: str | None = None,
    clock_mhz: float | None = None,
    clustering: str = "host",
    port_options: dict[str, Any] | None = None,
    tools: str | None = None,
) -> Report:
    """Works in `folder`/project. Only a build that succeeds replaces the bitstream, report.json and config.toml."""
    board = replace(board, family=board.family.with_tools(tools))
    design, project = Design.choose(board, config, device, clustering, clock_mhz), folder / "project"
    platform, fabric, clock_mhz = _rtlil_platform(board.devices[design.device]), board.family.fabric, design.clock_mhz
    try:
        refuse_overflow(design.ram_blocks, design.resources, COUNT_SLACK)
        system = design.system(port_options)
        _write_project(platform, Top(board, system, clock_mhz), project)
        result = board.family.implement(platform, project, clock_mhz)
    except (TooLarge, TooSlow) as fault:
        raise UserError(f"{fault}; {advise(design, fault)}") from None

    cycles = cycles_per_event(config, fabric, clock_mhz)
    report = {
        "device": platform.device,
        "clustering": clustering,
        "sensor": "{}x{}".format(*config.sensor_size),
        "sensor_port": {"camera": system.port.camera, **asdict(system.port)},
        "clock_mhz": clock_mhz,
        "cycles_per_event": round(cycles, 3),
        "events_per_second": round(clock_mhz * 1e6 / cycles),
        "memory_bits": sum(memory_bits(design.core()).values()),
        **asdict(result),
        "why_no_bitstream": board.family.why_no_bitstream(),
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
    lines.append(f"Versions: {', '.join(map(' '.join, report['versions'].items()))}")
    if report["bitstream"]:
        rate = f"{report['events_per_second'] / 1e6:.4g} M events/s at peak"
        lines.append(f"Timing is met: {report['fmax_mhz']} MHz for a clock of {report['clock_mhz']:g} MHz, so {rate}.")
        lines.append(f"Bitstream: {folder / report['bitstream']}")
    else:
        lines.append(f"NO BITSTREAM WAS MADE, and timing was not checked: {report['why_no_bitstream']}.")
        lines.append(f"Vivado's project is complete: in {folder / 'project'}, run vivado -mode batch -source top.tcl")
    return "\n".join(lines)


def check_programmer(board: Board, tools: str | None = None) -> None:
    if reason := board.family.with_tools(tools).why_no_bitstream():
        raise UserError(f"--program needs a bitstream, but {reason}")
    if not shutil.which(board.programmer[0]):
        raise UserError(f"--program needs {board.programmer[0]} on the PATH")


def program(board: Board, folder: Path, report: Report) -> None:
    if not report["bitstream"]:
        raise UserError("no bitstream was made, so there is nothing to program")
    if subprocess.run([*board.programmer, (folder / report["bitstream"]).resolve()]).returncode:
        raise UserError(f"{board.programmer[0]} failed; is the board plugged in?")
