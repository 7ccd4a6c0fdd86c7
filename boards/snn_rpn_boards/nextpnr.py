"""Place and route on Lattice chips."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from snn_rpn_boards.limits import missed_timing, refuse_overflow
from snn_rpn_boards.tools import ToolError, progress, run_tool

SEEDS = (1, 2, 3, 4)
HOPELESS = 0.85  # of the clock; seeds move Fmax by less than the rest


class Routed(NamedTuple):
    used: dict[str, int]
    available: dict[str, int]
    fmax_mhz: float
    seed: int


def place_and_route(tool: str, options: list[str], sites: dict[str, str], folder: Path, clock_mhz: float) -> Routed:
    """Tries seeds until timing is met. `sites` gives nextpnr's name for each resource of the report."""
    # Given more cells than sites, the static placer never ends.
    with suppress(ToolError):  # it may balk at writing out an unplaced design; any other fault comes again below
        run_tool(tool, "--quiet", "--pack-only", "--json", "top.json", "--log", "routing.log", *options, folder=folder)
    refuse_overflow(*_utilisation(folder, sites))
    best = 0.0
    for seed in SEEDS:
        arguments = ["--json", "top.json", "--report", "routing.json", "--log", "routing.log", "--timing-allow-fail"]
        with progress(f"Placing and routing, seed {seed}"):
            run_tool(tool, "--quiet", "--seed", str(seed), *arguments, *options, folder=folder)
        clocks = json.loads((folder / "routing.json").read_text())["fmax"].values()
        (fmax_mhz,) = (clock["achieved"] for clock in clocks if abs(clock["constraint"] / clock_mhz - 1) < 0.01)
        if fmax_mhz >= clock_mhz:
            return Routed(*_utilisation(folder, sites), round(fmax_mhz, 1), seed)
        best = max(best, fmax_mhz)
        if best < HOPELESS * clock_mhz:
            break
    raise missed_timing(best, clock_mhz, folder / "routing.log")


def _utilisation(folder: Path, sites: dict[str, str]) -> tuple[dict[str, int], dict[str, int]]:
    """From the log, since a design that does not fit gets no report."""
    rows = re.findall(r"(\w+): +(\d+)/ *(\d+) +\d+%", (folder / "routing.log").read_text())
    table = {sites[site]: (int(used), int(total)) for site, used, total in rows if site in sites}
    return {name: row[0] for name, row in table.items()}, {name: row[1] for name, row in table.items()}
