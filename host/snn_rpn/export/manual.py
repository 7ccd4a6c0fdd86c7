"""The IP's manual, which an export's README carries, so that the two state the same limits."""

import re
from pathlib import Path

_IN_A_WHEEL = Path(__file__).with_name("ip.md")  # pyproject.toml puts it there
_IN_A_CHECKOUT = Path(__file__).parents[3] / "docs/ip.md"


def manual() -> str:
    """From its ports on. It loses its links, and the register tables of a build that is not this one."""
    text = (_IN_A_WHEEL if _IN_A_WHEEL.exists() else _IN_A_CHECKOUT).read_text(encoding="utf-8")
    text = re.sub(r"^\| (Offset|Status bit) \|.*\n(\|.*\n)+\n", "", text[text.index("## Ports") :], flags=re.MULTILINE)
    return re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", text)
