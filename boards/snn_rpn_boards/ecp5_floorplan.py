"""Places the RAM blocks of a nearly full ECP5-85F. Left to nextpnr, each memory's blocks land all over the chip."""

import json
import re
from pathlib import Path

# Blocks come in fours, in four rows. The clock's spine widens one gap.
_COLUMNS = [(start + 2 * n, n) for start in (*range(4, 59, 9), *range(69, 115, 9)) for n in range(4)]
# A ring: along the lower pair of rows, and back along the upper.
SITES = [
    f"X{x}/Y{y}/EBR{number}"
    for rows, columns in (((22, 46), _COLUMNS), ((70, 82), _COLUMNS[::-1]))
    for x, number in columns
    for y in rows
]
CROWDED = 2 / 3  # of the sites
# The order of an event's way round the ring. Each engine's habits lie beside it. Other memories come first.
_STOPS = [*(rf"convolution.*(engine|habits){n}" for n in range(4)), "fired", "counts", "pixels"]


def place_memories(netlist: Path) -> None:
    """Pins the blocks in Yosys's JSON, if there are enough of them to need it and few enough to fit."""
    design = json.loads(netlist.read_text())
    modules = design["modules"].values()
    blocks = {name: cell for module in modules for name, cell in module["cells"].items() if cell["type"] == "DP16KD"}
    if CROWDED * len(SITES) < len(blocks) <= len(SITES):
        for place, name in enumerate(sorted(blocks, key=_order)):
            blocks[name]["attributes"]["BEL"] = SITES[place * len(SITES) // len(blocks)]
        netlist.write_text(json.dumps(design))


def _order(name: str) -> tuple[int, str]:
    stop = next((number for number, pattern in enumerate(_STOPS) if re.search(pattern, name)), -1)
    return stop, re.sub(r"\d+", lambda digits: digits[0].zfill(4), name)
