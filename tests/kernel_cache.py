"""Numba's cache notices a change to a kernel's own file, but not to a constant or a function in another."""

import hashlib
import re

PACKAGES = ("golden_model", "host")


def folder_for_sources(root):
    """A cache of its own for each state of the kernels and all that they import, so that none is ever stale."""
    sources = {
        ".".join(path.relative_to(root / package).with_suffix("").parts).removesuffix(".__init__"): path.read_bytes()
        for package in PACKAGES
        for path in (root / package).rglob("*.py")
    }
    reached = [name for name, text in sources.items() if b"numba" in text or b"njit" in text]
    for name in reached:
        reached += sorted(_imports(sources[name].decode()) & sources.keys() - set(reached))
    digest = hashlib.sha256(b"".join(sources[name] for name in sorted(reached))).hexdigest()
    return root / ".pytest_cache/kernels" / digest[:16]


def _imports(text):
    """Whatever could be a module, among the names that a file imports."""
    found = re.findall(r"^\s*(?:from (\S+) )?import (\([^)]*\)|.*)", text, re.MULTILINE)
    names = [(module, name) for module, listed in found for name in re.findall(r"[\w.]+", listed)]
    return {module for module, _ in names} | {f"{module}.{name}".strip(".") for module, name in names}
