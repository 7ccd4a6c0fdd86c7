"""Synthesis, as every family runs it."""

import json
from pathlib import Path

from snn_rpn_boards.edits import allow_collisions, drop_initial_contents
from snn_rpn_boards.tools import progress, run_tool


def synthesise(folder: Path, *steps: str) -> dict[str, int]:
    """Runs `steps` on top.il. Returns the number of cells of each type."""
    rtlil = (folder / "top.il").read_text(encoding="utf-8")
    script = [
        "read_rtlil top.il",
        *drop_initial_contents(rtlil),
        *allow_collisions(rtlil),
        # Yosys calls bit 1 of a wire `a[1]`, and its LUT mapper crashes if an element of an array has that name too.
        "rename -hide w:*]",
        *steps,
        "tee -q -o cells.json stat -json",
    ]
    (folder / "top.ys").write_text("\n".join(script) + "\n")
    with progress("Synthesising"):
        run_tool("yosys", "-q", "-l", "synthesis.log", "top.ys", folder=folder)
    return json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]


def count(cells: dict[str, int], *prefixes: str) -> int:
    return sum(number for kind, number in cells.items() if kind.startswith(prefixes))
