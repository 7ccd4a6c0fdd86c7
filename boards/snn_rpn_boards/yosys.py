"""Synthesis, as every family runs it."""

import json
from pathlib import Path

from snn_rpn_boards.tools import progress, run_tool
from snn_rpn_boards.verilog import DROP_INITIAL_CONTENTS


def synthesise(folder: Path, *steps: str) -> dict[str, int]:
    """Runs `steps` on top.il. Returns the number of cells of each type."""
    script = [
        "read_rtlil top.il",
        DROP_INITIAL_CONTENTS,
        # The design never uses a word that is read while it is written. Emulating an order would cost 10 to 25 MHz.
        "setparam -set COLLISION_X_MASK 1'b1 t:$memrd_v2",
        *steps,
        "tee -q -o cells.json stat -json",
    ]
    (folder / "top.ys").write_text("\n".join(script) + "\n")
    with progress("Synthesising"):
        run_tool("yosys", "-q", "-l", "synthesis.log", "top.ys", folder=folder)
    return json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]


def count(cells: dict[str, int], *prefixes: str) -> int:
    return sum(number for kind, number in cells.items() if kind.startswith(prefixes))
