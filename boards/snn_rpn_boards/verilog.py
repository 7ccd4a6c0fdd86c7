"""Plain Verilog from RTLIL."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from snn_rpn_boards.edits import drop_initial_contents, substitute
from snn_rpn_boards.tools import run_tool

EQUAL_WIDTHS = Path(__file__).with_name("equal_widths.v")
_STEPS = [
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
    "tee -q -o memories.txt select -list t:$mem_v2",
]


def to_verilog(rtlil: str, attributes: bool = False) -> str:
    """Verilog-2005 that passes lint. Every module's name starts with that of the top, so that none clashes."""
    rtlil = _name_modules_plainly(rtlil)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "design.il").write_text(rtlil, encoding="utf-8")
        shutil.copy(EQUAL_WIDTHS, folder)
        steps = ["read_rtlil design.il", *drop_initial_contents(rtlil), *_STEPS, "write_verilog design.v"]
        run_tool("yosys", "-q", "-p", "; ".join(steps), folder=folder)
        memories = (folder / "memories.txt").read_text(encoding="utf-8").splitlines()
        verilog = (folder / "design.v").read_text(encoding="utf-8")
    if not attributes:  # but for where a memory belongs, without which a large sensor does not fit
        verilog = substitute(r"(^ *)?\(\* (?!ram_style).*?\*\)[ \n]", "", verilog, author="Yosys")
    # The design never uses a word that is read while it is written. Yosys would emulate an order, and lose speed.
    before_a_memory = r"^  (?=reg .* \[\d+:0\];$)"
    return substitute(before_a_memory, "  (* no_rw_check *) ", verilog, author="Yosys", times=len(memories))


def _name_modules_plainly(rtlil: str) -> str:
    """Amaranth names a module by its path, with dots. Each is defined once, and used at least once."""
    top, *paths = re.findall(r"^module \\(\S+)$", rtlil, re.MULTILINE)
    for path in paths:
        plain = re.sub(r"\W", "_", f"{top}_{path.removeprefix(f'{top}.')}")
        for keyword, times in (("module", 1), ("cell", None)):
            use = rf"{keyword} \\{re.escape(path)}(?=\s)"
            rtlil = substitute(use, rf"{keyword} \\{plain}", rtlil, author="Amaranth", times=times)
    return rtlil


def write_verilog(rtlil: str, folder: Path, attributes: bool = False) -> Path:
    path = folder / "top.v"
    path.write_text(to_verilog(rtlil, attributes), encoding="utf-8")
    return path
