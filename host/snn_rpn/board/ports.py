"""Opens a board's serial port."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import serial
from serial.tools.list_ports import comports

from snn_rpn.board.transport import READ_TIMEOUT_S, SILENCE_S, Transport
from snn_rpn.support.extras import needs_extra
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.packets import BAUD

VIRTUAL = "virtual"  # the port of a simulated board that is built for the configuration


@contextmanager
def connect(port: str, config: Config) -> Iterator[Transport]:
    with ExitStack() as stack:
        path = port
        if port == VIRTUAL:
            with needs_extra("fpga"):
                from snn_rpn_sim.board import SimulatedBoard
                from snn_rpn_sim.virtual_board import on_terminal, virtual_model

            path = stack.enter_context(on_terminal(SimulatedBoard(virtual_model(config))))
        transport = Transport(stack.enter_context(_open(path)), port)
        stack.callback(transport.close)
        yield transport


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
        case int(number):
            return os.strerror(number)
    return f"cannot be used as a serial port at {BAUD:,} baud ({error})"
