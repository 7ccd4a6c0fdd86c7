"""Runs the core's bench on a synthesised iCE40 netlist, since Yosys has been known to miscompile its multipliers."""

from functools import partial
from pathlib import Path

from snn_rpn_boards import ice40
from snn_rpn_boards.netlist import to_rtlil
from snn_rpn_boards.yosys import synthesise
from snn_rpn_hdl.core import Core
from snn_rpn_hdl.upstream import yosys_share
from snn_rpn_model.spec.config import Config
from snn_rpn_sim import runner, simulators

CELL_MODELS = yosys_share() / "ice40/cells_sim.v"


def run_on_ice40_netlist(config: Config, folder: Path, only: str | None = None) -> runner.Outcome:
    """With the bitstream's synthesis script, and Yosys's models of the cells, on Icarus."""
    case = runner.Case("core", "ice40-netlist", config, partial(Core, fabric=ice40.Ice40.fabric))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "top.il").write_text(to_rtlil(case.design(config)))
    # Icarus is slow at wide nets that many cells drive a bit of.
    synthesise(folder, *ice40.SYNTHESIS, "splitnets", "opt_clean -purge", "write_verilog -noattr top.v")
    (folder / "cells.v").write_text("`define NO_ICE40_DEFAULT_ASSIGNMENTS\n" + CELL_MODELS.read_text())
    built = simulators.prepare_verilog("icarus", [folder / "top.v", folder / "cells.v"], folder)
    return runner.run_built(case, built, folder, only=only)
