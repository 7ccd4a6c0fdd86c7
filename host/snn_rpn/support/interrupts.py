"""Ctrl-C that compiled code survives."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from snn_rpn_model.upstream import interrupt_outside_numba


def interrupt(_: int, frame: FrameType | None) -> None:
    """A signal handler: raises `KeyboardInterrupt`, at the first call or return where it is safe."""
    interrupt_outside_numba(frame)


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
