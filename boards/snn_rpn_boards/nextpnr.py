"""Place and route."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from snn_rpn_boards.limits import TooSlow, refuse_overflow
from snn_rpn_boards.tools import ToolError, progress, run_tool
from snn_rpn_model.spec.errors import UserError

SEEDS = (1, 2, 3, 4)
HOPELESS = 0.85  # of the clock; seeds move Fmax by less than the rest
HOLD_VIOLATION = "Hold/min time violation"  # only the log has it


class Routed(NamedTuple):
    used: dict[str, int]
    available: dict[str, int]
    fmax_mhz: float
    seed: int


def place_and_route(tool: str, options: list[str], sites: dict[str, str], folder: Path, clock_mhz: float) -> Routed:
    """On a Lattice chip. `sites` gives nextpnr's name for each resource of the report."""
    # Given more cells than sites, the static placer never ends.
    with suppress(ToolError):  # it may balk at writing out an unplaced design; any other fault comes again below
        run_tool(tool, "--quiet", "--pack-only", "--json", "top.json", "--log", "routing.log", *options, folder=folder)
    refuse_overflow(*_utilisation(folder, sites))
    fmax_mhz, seed = try_seeds(
        lambda *arguments: run_tool(tool, *arguments, *options, folder=folder), folder, clock_mhz
    )
    return Routed(*_utilisation(folder, sites), fmax_mhz, seed)


def try_seeds(nextpnr: Callable[..., object], folder: Path, clock_mhz: float, margin: float = 0) -> tuple[float, int]:
    """Fmax and the first seed with which it is `margin` above the clock, and no hold time is violated."""
    log, goal_mhz, best_mhz = folder / "routing.log", clock_mhz * (1 + margin), 0.0
    for seed in SEEDS:
        arguments = ["--json", "top.json", "--report", "routing.json", "--log", log.name, "--timing-allow-fail"]
        with progress(f"Placing and routing, seed {seed}"):
            nextpnr("--quiet", "--seed", str(seed), *arguments)
        clocks = json.loads((folder / "routing.json").read_text())["fmax"].values()
        (fmax_mhz,) = (clock["achieved"] for clock in clocks if abs(clock["constraint"] / clock_mhz - 1) < 0.01)
        if fmax_mhz >= goal_mhz and HOLD_VIOLATION not in log.read_text():
            return round(fmax_mhz, 1), seed
        best_mhz = max(best_mhz, fmax_mhz)
        if best_mhz < HOPELESS * goal_mhz:
            break
    if best_mhz >= goal_mhz:
        raise UserError(f"every seed that is fast enough violates a hold time, which no slower clock mends; see {log}")
    raise TooSlow(best_mhz, clock_mhz, log, margin)


def _utilisation(folder: Path, sites: dict[str, str]) -> tuple[dict[str, int], dict[str, int]]:
    """From the log, since a design that does not fit gets no report."""
    rows = re.findall(r"(\w+): +(\d+)/ *(\d+) +\d+%", (folder / "routing.log").read_text())
    table = {sites[site]: (int(used), int(total)) for site, used, total in rows if site in sites}
    return {name: row[0] for name, row in table.items()}, {name: row[1] for name, row in table.items()}
