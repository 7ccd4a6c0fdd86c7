"""Edits of generated code. Each checks that it matched, since one that missed would leave a slow or a wrong design."""

import re

from snn_rpn_boards.tools import ToolError
from snn_rpn_hdl.memories import UNINITIALISED


def substitute(pattern: str, replacement: str, text: str, *, author: str, times: int | None = None) -> str:
    """As `re.sub` by lines. It must match exactly `times`, or by default at least once. `author` wrote the text."""
    edited, matches = re.subn(pattern, replacement, text, flags=re.MULTILINE)
    is_as_expected = matches > 0 if times is None else matches == times
    if not is_as_expected:
        raise ToolError(author, f"its output has changed: {pattern} matches {matches} times; is its version supported?")
    return edited


def drop_initial_contents(rtlil: str) -> list[str]:
    """Yosys's steps for the memories that logic clears.

    With no initial contents they suit any RAM, and a simulator shows them as unknown.
    """
    memories = len(re.findall(rf"^ *memory .*\\{UNINITIALISED}$", rtlil, re.MULTILINE))
    contents = f"t:$meminit_v2 r:MEMID=\\{UNINITIALISED} %i"
    return [f"select -assert-count {memories} {contents}", f"delete {contents}"]


def allow_collisions(rtlil: str) -> list[str]:
    """Yosys's steps that let a read give anything while its word is written. The design never uses such a word.

    Emulating an order would cost 10 to 25 MHz.
    """
    memories = len(re.findall(r"^ *memory ", rtlil, re.MULTILINE))  # each has a read port
    # Yosys refuses the mask on a port that has no clock.
    unclocked = len(re.findall(r"^ *parameter \\CLK_ENABLE (?:1')?0$", rtlil, re.MULTILINE))
    ports = "t:$memrd_v2 r:COLLISION_X_MASK %i r:CLK_ENABLE>0 %i"
    return [f"select -assert-min {memories - unclocked} {ports}", f"setparam -set COLLISION_X_MASK 1'b1 {ports}"]
