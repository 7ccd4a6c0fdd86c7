"""Numba's `njit`, with a cache that only ever saves time: where it cannot be written, each run compiles.

Numba has no public way to do that. tests/test_kernel_cache.py fails if the private one changes.
"""

import functools
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache

log = logging.getLogger(__name__)


def njit(function: Callable[..., Any] | None = None, /, cache: bool = False, **options: Any) -> Any:
    if function is None:
        return functools.partial(njit, cache=cache, **options)
    kernel: Any = numba.njit(function, **options)  # noqa: TID251
    if cache:
        try:
            kernel._cache = _Cache(function)
        except RuntimeError:  # no folder can be written
            kernel._cache = _NoCache()
    return kernel


class _Cache(FunctionCache):
    def load_overload(self, *arguments: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(*arguments)

    def save_overload(self, *arguments: Any) -> None:
        try:
            super().save_overload(*arguments)
        except OSError:
            _warn_once()
            with suppress(OSError):  # the index is written first, and might now lead to an older source's code
                Path(self._cache_file._index_path).unlink()


class _NoCache(NullCache):
    def save_overload(self, *_: Any) -> None:
        _warn_once()


@functools.cache
def _warn_once() -> None:
    log.warning("compiled code cannot be kept, so each run starts slowly; set NUMBA_CACHE_DIR to a folder with room")
