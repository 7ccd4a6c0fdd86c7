"""Opens a board's serial port."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import serial
from serial.tools.list_ports import comports

from snn_rpn.board.session import Channel
from snn_rpn.board.transport import READ_TIMEOUT_S, SILENCE_S, Transport
from snn_rpn.support.extras import needs_extra
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.description import Description
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.packets import BAUD

VIRTUAL = "virtual"  # the port of a simulated board that is built for the configuration
# The USB bridges of the boards, by vendor and product, with the end of the location of the port that the FPGA has.
BRIDGES = {(0x0403, 0x6010): ".1", (0x0403, 0x6015): ""}  # an FT2232H's second, and an FT231X's only one
REAPPEAR_S = 3.0  # a programmer takes the bridge from the system, which needs a moment to make its port again


@contextmanager
def connect(port: str, config: Config | None = None, name: str | None = None) -> Iterator[Transport]:
    """`config` is what a virtual board is built for. Messages call the port by its `name`, if it has another."""
    with ExitStack() as stack:
        path = port
        if port == VIRTUAL:
            with needs_extra("fpga"):
                from snn_rpn_sim.board import SimulatedBoard
                from snn_rpn_sim.virtual_board import on_terminal, virtual_model

            path = stack.enter_context(on_terminal(SimulatedBoard(virtual_model(config or Config()))))
        transport = Transport(stack.enter_context(_open(path)), name or port)
        stack.callback(transport.close)
        yield transport


def describe_board(port: str) -> Description:
    """How the board on a port was built. Its `config` is one that it runs."""
    with connect(port) as transport:
        return Channel(transport).describe()


def port_after_programming(given: str | None) -> str | None:
    """That port once it exists, or else the port of the only bridge of the boards' kinds. None if there is none."""
    deadline_s = time.monotonic() + REAPPEAR_S
    while True:
        found = [given] * Path(given).exists() if given else _bridge_ports()
        if found or time.monotonic() > deadline_s:
            return found[0] if len(found) == 1 else given
        time.sleep(0.1)


def _bridge_ports() -> list[str]:
    bridges = (port for port in comports() if (port.vid, port.pid) in BRIDGES)
    return [port.device for port in bridges if (port.location or "").endswith(BRIDGES[port.vid, port.pid])]


def _open(path: str) -> serial.Serial:
    try:
        port = serial.Serial(path, BAUD, timeout=READ_TIMEOUT_S, write_timeout=SILENCE_S, exclusive=True)
    except (serial.SerialException, ValueError) as error:
        raise UserError(f"{path}: {_reason(error)}") from None
    # Cuts an FTDI bridge's latency from 16 ms to 1 ms. Only Linux offers it, and only on real ports.
    with suppress(AttributeError, NotImplementedError, ValueError):
        port.set_low_latency_mode(True)
    return port


def _reason(error: Exception) -> str:
    match getattr(error, "errno", None):
        case errno.ENOENT:
            return f"no such port; there are: {', '.join([*(port.device for port in comports()), VIRTUAL])}"
        case errno.EAGAIN:
            return "another program is using this port"
        case errno.EACCES:
            return "permission denied; join the group that owns this port, usually dialout, and log in again"
        case int(number):
            return os.strerror(number)
    return f"cannot be used as a serial port at {BAUD:,} baud ({error})"
