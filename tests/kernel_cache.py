"""Numba's cache notices a change to a kernel's own file, but not to a constant or a function in another."""

import hashlib

PACKAGES = ("golden_model", "host")


def folder_for_sources(root):
    """A cache of its own for each state of the sources, so that a test never runs a stale kernel."""
    sources = sorted(path for package in PACKAGES for path in (root / package).rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return root / ".pytest_cache/kernels" / digest[:16]
