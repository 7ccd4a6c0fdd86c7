"""Size and Fmax of an export's Verilog on an ECP5 of the slowest grade, placed and routed with no pins.

Usage: python benchmarks/ip_timing.py DIR [25F|45F|85F]
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from snn_rpn_boards.ecp5 import SITES
from snn_rpn_boards.ecp5_floorplan import place_memories
from snn_rpn_boards.tools import run_tool

(verilog,) = Path(sys.argv[1], "rtl").glob("*.v")
device = sys.argv[2] if len(sys.argv) > 2 else "25F"
with TemporaryDirectory() as scratch:
    folder = Path(scratch)
    shutil.copy(verilog, folder / "ip.v")
    run_tool("yosys", "-q", "-p", f"read_verilog ip.v; synth_ecp5 -top {verilog.stem} -json ip.json", folder=folder)
    if device == "85F":
        place_memories(folder / "ip.json")
    chip = [f"--{device.removesuffix('F')}k", "--speed", "6", "--package", "CABGA381", "--out-of-context"]
    goal = ["--freq", "100", "--timing-allow-fail", "--seed", "1", "--placer", "static"]
    run_tool("nextpnr-ecp5", *chip, *goal, "--json", "ip.json", "--report", "report.json", folder=folder)
    report = json.loads((folder / "report.json").read_text())

(clock,) = report["fmax"].values()
print(f"fmax_mhz {clock['achieved']:.1f}")
for site, name in SITES.items():
    print(name, report["utilization"][site]["used"])
