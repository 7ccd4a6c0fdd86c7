"""Finds the components inside an elaborated design, so that monitors can read their ports without changing the HDL."""

from collections.abc import Iterator
from typing import Any

from snn_rpn_model.upstream import components


def parts(fragment: Any, kind: type) -> Iterator[tuple[Any, Any]]:
    """Each component of this kind, with its fragment."""
    return ((part, inside) for _, part, inside in components(fragment) if isinstance(part, kind))
