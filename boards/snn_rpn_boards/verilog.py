"""Plain Verilog from RTLIL."""

from pathlib import Path

from snn_rpn_boards.tools import run_tool
from snn_rpn_hdl.memories import UNINITIALISED

# Logic clears these memories. A line for each of their words would take the tools minutes to read.
DROP_INITIAL_CONTENTS = f"delete t:$meminit_v2 r:MEMID=\\{UNINITIALISED} %i"


def write_verilog(rtlil: str, folder: Path, stem: str) -> Path:
    (folder / f"{stem}.il").write_text(rtlil)
    steps = [f"read_rtlil {stem}.il", DROP_INITIAL_CONTENTS, "proc -norom", "opt_clean -purge", "memory_collect"]
    run_tool("yosys", "-q", "-p", "; ".join([*steps, f"write_verilog -noattr {stem}.v"]), folder=folder)
    (folder / f"{stem}.il").unlink()
    return folder / f"{stem}.v"
