"""Ctrl-C that compiled code survives.

Numba calls Python to hand back a kernel's arrays, and crashes the process if that call is interrupted. A signal that
arrives while a kernel runs is handled at just that point.
"""

import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


def interrupt(_: int, frame: FrameType | None) -> None:
    """A signal handler: raises `KeyboardInterrupt`, at the first call or return where it is safe."""
    _raise_if_safe(frame)
    sys.setprofile(_raise_if_safe)  # Python removes the hook when it raises


def _raise_if_safe(frame: FrameType | None, *_: object) -> None:
    if all(caller.f_globals.get("__name__") != "numba.core.serialize" for caller, _ in traceback.walk_stack(frame)):
        raise KeyboardInterrupt


@contextmanager
def safe_interrupts() -> Iterator[None]:
    """For library calls: leaves a program's own handler alone."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
