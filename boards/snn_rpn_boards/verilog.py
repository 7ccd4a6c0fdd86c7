"""Plain Verilog from RTLIL."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from snn_rpn_boards.tools import run_tool
from snn_rpn_hdl.memories import UNINITIALISED

# Logic clears these memories. With no initial contents they suit any RAM, and a simulator shows them as unknown.
DROP_INITIAL_CONTENTS = f"delete t:$meminit_v2 r:MEMID=\\{UNINITIALISED} %i"
EQUAL_WIDTHS = Path(__file__).with_name("equal_widths.v")
_STEPS = [
    "read_rtlil design.il",
    DROP_INITIAL_CONTENTS,
    "proc -norom",
    "pmuxtree",  # or choices are written as case statements whose items overlap
    "opt_expr -keepdc",
    "opt_expr -keepdc -fine t:$lt t:$le t:$gt t:$ge",  # a comparison that is always true becomes a constant
    "opt_merge",
    "opt_clean",
    "opt_dff -keepdc",  # resets and enables in the form that every tool infers
    "opt_expr -keepdc -mux_undef",  # drops the x's that this leaves
    f"techmap -map {EQUAL_WIDTHS.name}",
    "opt_clean -purge",
    "splitnets -driver",  # a vector that copies its own bits looks like a loop
    "opt_clean -purge",
    "memory_collect",
]


def to_verilog(rtlil: str, attributes: bool = False) -> str:
    """Verilog-2005 that passes lint. Every module's name starts with that of the top, so that none clashes."""
    top, *paths = re.findall(r"^module \\(\S+)$", rtlil, re.MULTILINE)
    for path in paths:
        plain = re.sub(r"\W", "_", f"{top}_{path.removeprefix(f'{top}.')}")
        for use in ("module \\{}\n", "cell \\{} "):
            rtlil = rtlil.replace(use.format(path), use.format(plain))
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "design.il").write_text(rtlil, encoding="utf-8")
        shutil.copy(EQUAL_WIDTHS, folder)
        write = "write_verilog design.v" if attributes else "write_verilog -noattr design.v"
        run_tool("yosys", "-q", "-p", "; ".join([*_STEPS, write]), folder=folder)
        verilog = (folder / "design.v").read_text(encoding="utf-8")
    # The design never uses a word that is read while it is written. Yosys would emulate an order, and lose speed.
    return re.sub(r"^  (?=reg .* \[\d+:0\];$)", "  (* no_rw_check *) ", verilog, flags=re.MULTILINE)


def write_verilog(rtlil: str, folder: Path, attributes: bool = False) -> Path:
    path = folder / "top.v"
    path.write_text(to_verilog(rtlil, attributes), encoding="utf-8")
    return path
