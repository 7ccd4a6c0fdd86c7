"""Eight data bits, no parity, one stop bit."""

from fractions import Fraction

from amaranth import Cat, Module, Signal
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.pacing import pace
from snn_rpn_hdl.stages import delay_flag

RECEIVED_BYTES = wiring.Signature({"valid": Out(1), "payload": Out(8)})  # a stream that cannot wait


class UartReceiver(wiring.Component):
    """Samples each bit in its middle. A byte without a stop bit is left out."""

    def __init__(self, bit_clocks: Fraction) -> None:
        self._bit_clocks = bit_clocks
        super().__init__(
            {
                "rx": In(1, init=1),  # the line; it need not be in step with the clock
                "o": Out(RECEIVED_BYTES),  # each byte, for one clock
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, line, idle = Module(), Signal(), Signal(init=1)
        m.submodules.synchroniser = FFSynchronizer(self.rx, line, init=1)
        samples = pace(m, self._bit_clocks, hold=idle)
        bits = Signal(9, reset_less=True)  # all ones, until the start bit has been shifted through
        stops = ~bits[0]
        with m.If(idle):
            m.d.sync += [bits.eq(-1), idle.eq(line)]
        with m.Elif(samples):
            glitch = bits.all() & line
            m.d.sync += [bits.eq(Cat(bits[1:], line)), idle.eq(stops | glitch)]
            m.d.comb += self.o.valid.eq(stops & line)
        m.d.comb += self.o.payload.eq(bits[1:])
        return m


class UartTransmitter(wiring.Component):
    """Leaves no gap between bytes."""

    def __init__(self, bit_clocks: Fraction) -> None:
        self._bit_clocks = bit_clocks
        super().__init__(
            {
                "i": In(stream.Signature(8)),  # bytes to send
                "tx": Out(1, init=1),  # the line
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        bits = Signal(9)  # still to go, up to the stop bit
        sending = delay_flag(m, bits.any())
        with m.If(pace(m, self._bit_clocks)):
            m.d.comb += self.i.ready.eq(~sending)
            with m.If(sending):
                m.d.sync += Cat(self.tx, bits).eq(bits)
            with m.Elif(self.i.valid):
                m.d.sync += Cat(self.tx, bits).eq(Cat(0, self.i.payload, 1))
        return m
