"""Finds the components inside an elaborated design, so that monitors can read their ports without changing the HDL."""

from collections.abc import Iterator
from typing import Any


def parts(fragment: Any, kind: type) -> Iterator[tuple[Any, Any]]:
    """Each component of this kind, with its fragment."""
    yield from ((origin, fragment) for origin in fragment.origins or () if isinstance(origin, kind))
    for child, _, _ in fragment.subfragments:
        yield from parts(child, kind)
