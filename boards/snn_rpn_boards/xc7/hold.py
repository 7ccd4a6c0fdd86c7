"""Block RAM needs its data for 0.67 ns after the clock, which a flip-flop beside it does not give.

nextpnr reports such a violation but never mends it, so each of those nets gets a LUT to delay it.
"""

import json
from itertools import count
from pathlib import Path

DATA_PORTS = ("DIADI", "DIBDI", "DIPADIP", "DIPBDIP")


def delay_ram_data(netlist: Path) -> int:
    """Edits Yosys's JSON in place. Returns the number of LUTs that it added."""
    design = json.loads(netlist.read_text())
    top = design["modules"]["top"]
    cells = top["cells"]
    registered = {cell["connections"]["Q"][0] for cell in cells.values() if cell["type"].startswith("FD")}
    nets = (net for name in top["netnames"].values() for net in name["bits"] if isinstance(net, int))
    new_nets, delayed = count(max(nets) + 1), {}
    for cell in cells.values():
        for port in DATA_PORTS if cell["type"] == "RAMB18E1" else ():
            pins = cell["connections"][port]
            for place, net in enumerate(pins):
                if net in registered:
                    if net not in delayed:
                        delayed[net] = next(new_nets)
                    pins[place] = delayed[net]
    for net, later in delayed.items():
        top["netnames"][f"held{net}"] = {"bits": [later]}
        cells[f"hold{net}"] = {
            "type": "LUT1",
            "parameters": {"INIT": "10"},
            "port_directions": {"I0": "input", "O": "output"},
            "connections": {"I0": [net], "O": [later]},
        }
    netlist.write_text(json.dumps(design))
    return len(delayed)
