"""Joins the system to a board's clock and pins."""

from typing import Any

from amaranth import Elaboratable, Module
from amaranth.build import Attrs, Pins, Resource, Subsignal
from amaranth.lib import io

from snn_rpn_boards.board import Board
from snn_rpn_hdl.system import System


class Top(Elaboratable):
    def __init__(self, board: Board, system: System, clock_mhz: float) -> None:
        self._board, self._system, self._clock_mhz = board, system, clock_mhz

    def elaborate(self, platform: Any) -> Module:
        m, board = Module(), self._board
        board.family.drive_clock(m, platform, self._clock_mhz)
        m.submodules.system = system = self._system

        request, acknowledge, *data = board.aer_pins
        sensor = Resource(
            "aer",
            0,
            Subsignal("request", Pins(request, dir="i")),
            Subsignal("acknowledge", Pins(acknowledge, dir="o")),
            Subsignal("data", Pins(" ".join(data[: len(system.aer_data)]), dir="i")),
            Attrs(**board.family.pin_attributes),  # with no sensor, the pull-up keeps the request idle
        )
        platform.add_resources([sensor])
        aer, uart = platform.request("aer", dir="-"), platform.request("uart", dir="-")
        leds = [platform.request("led", number, dir="-") for number in range(2)]
        for port, signal in ((uart.rx, system.rx), (aer.request, system.aer_request), (aer.data, system.aer_data)):
            m.submodules += (buffer := io.Buffer("i", port))
            m.d.comb += signal.eq(buffer.i)
        outputs = (system.tx, system.aer_acknowledge, system.connected, system.listening)
        for port, signal in zip((uart.tx, aer.acknowledge, *leds), outputs, strict=True):
            m.submodules += (buffer := io.Buffer("o", port))
            m.d.comb += buffer.o.eq(signal)
        for number, pin in enumerate(board.pulled_up):
            pulled = Resource("pulled_up", number, Pins(pin, dir="oe"), Attrs(**board.family.pin_attributes))
            platform.add_resources([pulled])
            m.submodules += (buffer := io.Buffer("o", platform.request("pulled_up", number, dir="-")))
            m.d.comb += buffer.oe.eq(0)
        return m
