"""Runs the core's bench on a synthesised netlist, since Yosys has been known to miscompile a multiplier.

Synthesis is by the bitstream's own script. The cells are Yosys's models where it has them, and otherwise ours.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from jinja2 import Template

from snn_rpn_boards import ecp5, ice40, xc7
from snn_rpn_boards.board import Family
from snn_rpn_boards.netlist import to_rtlil
from snn_rpn_boards.xc7.open_flow import synthesise_plainly
from snn_rpn_boards.yosys import synthesise
from snn_rpn_hdl.core import Core
from snn_rpn_model.spec.config import Config
from snn_rpn_model.upstream import yosys_share
from snn_rpn_sim import runner, simulators

OUR_CELLS = Path(__file__).with_name("cells")
# Icarus is slow at wide nets that many cells drive a bit of.
WRITE = ["splitnets", "opt_clean -purge", "write_verilog -noattr top.v"]


class Flow(NamedTuple):
    family: type[Family]
    synthesise: Callable[[Path], object]
    yosys_cells: list[str]
    our_cells: list[str]


FLOWS = {
    "ice40": Flow(ice40.Ice40, lambda folder: synthesise(folder, *ice40.SYNTHESIS, *WRITE), ["ice40/cells_sim.v"], []),
    "ecp5": Flow(
        ecp5.Ecp5,
        lambda folder: synthesise(folder, *ecp5.SYNTHESIS, *WRITE),
        ["ecp5/common_sim.vh", "ecp5/ccu2c_sim.vh"],
        ["block_ram.v", "ecp5.v.j2"],
    ),
    "xc7": Flow(
        xc7.Xc7,
        lambda folder: synthesise_plainly(folder, "chtype -map RAMB18E1 RAMB18E1_MODEL", *WRITE, has_pins=False),
        ["xilinx/cells_sim.v"],
        ["block_ram.v", "xc7.v.j2"],
    ),
}


def run_on_netlist(family: str, config: Config, folder: Path, only: str | None = None) -> runner.Outcome:
    """On Icarus. `only` is a regular expression for the bench's tests."""
    flow = FLOWS[family]
    case = runner.Case("core", f"{family}-netlist", config, partial(Core, fabric=flow.family.fabric))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "top.il").write_text(to_rtlil(case.design(config)))
    flow.synthesise(folder)
    (folder / "cells.v").write_text(_cell_models(flow))
    built = simulators.prepare_verilog("icarus", [folder / "top.v", folder / "cells.v"], folder)
    return runner.run_built(case, built, folder, only=only)


def _cell_models(flow: Flow) -> str:
    # `$error` is not Verilog-2005, and guards modes that synthesis does not use.
    theirs = [re.sub(r"\$error\(.*\);", "", (yosys_share() / name).read_text()) for name in flow.yosys_cells]
    ours = [Template((OUR_CELLS / name).read_text()).render(names=_names) for name in flow.our_cells]
    return "\n".join(["`define NO_ICE40_DEFAULT_ASSIGNMENTS", "`define NO_INCLUDES", *theirs, *ours])


def _names(pattern: str, number: int) -> str:
    """Numbered ports or parameters, the highest first."""
    return ", ".join(pattern % index for index in reversed(range(number)))
