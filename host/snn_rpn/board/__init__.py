"""The driver for a board on a serial port. docs/link.md explains the protocol."""

from snn_rpn.board.live import LiveSensor
from snn_rpn.board.ports import describe_board
from snn_rpn.board.replay import board_backend

__all__ = ["LiveSensor", "board_backend", "describe_board"]
