"""Numba's `njit`, with a cache that only ever saves time: where it cannot be written, each run compiles."""

import functools
import logging
from collections.abc import Callable
from typing import Any

import numba

from snn_rpn_model.upstream import cache_where_possible

log = logging.getLogger(__name__)


def njit(function: Callable[..., Any] | None = None, /, cache: bool = False, **options: Any) -> Any:
    if function is None:
        return functools.partial(njit, cache=cache, **options)
    kernel: Any = numba.njit(function, **options)  # noqa: TID251
    if cache:
        cache_where_possible(kernel, _warn_once)
    return kernel


@functools.cache
def _warn_once() -> None:
    log.warning("compiled code cannot be kept, so each run starts slowly; set NUMBA_CACHE_DIR to a folder with room")
