"""The whole link: two pins on one side, and the core's streams and bus on the other."""

from fractions import Fraction

from amaranth import Module, ResetInserter, Signal, Value
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.link.buffers import Inbox, Outbox
from snn_rpn_hdl.link.commands import Interpreter
from snn_rpn_hdl.link.nameplate import Nameplate
from snn_rpn_hdl.link.packets import PacketReceiver, PacketSender
from snn_rpn_hdl.link.uart import UartReceiver, UartTransmitter
from snn_rpn_hdl.registers import BUS, RegisterBank, connect_registers, register_ports, share_bus
from snn_rpn_hdl.stages import delay_flag
from snn_rpn_hdl.tokens import INPUT_WORD, OUTPUT_WORD
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.link import LINK_REGISTERS

# The link counts its own errors. Its other registers are ports, for the blocks around it.
PORT_REGISTERS = [register for name, register in LINK_REGISTERS.items() if name != "link_errors"]


class Link(wiring.Component):
    """It is `closed` from reset until the host opens a session. Whatever it serves must be held in reset by that."""

    def __init__(
        self, config: Config, bit_clocks: Fraction, input_bytes: int, output_words: int, description: str
    ) -> None:
        self._config, self._bit_clocks, self._description = config, bit_clocks, description
        self._input_bytes, self._output_words = input_bytes, output_words
        super().__init__(
            {
                "rx": In(1, init=1),  # the serial line from the host
                "tx": Out(1, init=1),  # and to it
                "closed": Out(1, init=1),  # there is no session
                "o": Out(stream.Signature(INPUT_WORD)),  # the host's words for the core
                "frames": In(stream.Signature(OUTPUT_WORD)),  # the core's words for the host
                "bus": Out(BUS),  # to the core's registers
                "core_ready": In(1),  # the core would take a word
                **register_ports(config, PORT_REGISTERS),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, in_session = Module(), ResetInserter(self.closed)
        m.submodules.uart_receiver = uart_receiver = UartReceiver(self._bit_clocks)
        m.submodules.receiver = receiver = PacketReceiver()
        m.submodules.inbox = inbox = in_session(Inbox(self._input_bytes))
        m.submodules.interpreter = interpreter = in_session(Interpreter(self._config))
        m.submodules.outbox = outbox = in_session(Outbox(self._output_words))
        m.submodules.sender = sender = PacketSender()
        m.submodules.uart_transmitter = uart_transmitter = UartTransmitter(self._bit_clocks)

        packets, status = receiver.o, sender.header
        wiring.connect(m, uart_receiver.o, receiver.i)
        wiring.connect(m, packets, inbox.packets, outbox.packets)
        wiring.connect(m, inbox.o, interpreter.i)
        wiring.connect(m, interpreter.o, wiring.flipped(self.o))
        wiring.connect(m, interpreter.replies, outbox.replies)
        wiring.connect(m, wiring.flipped(self.frames), outbox.frames)
        wiring.connect(m, outbox.o, sender.i)
        wiring.connect(m, sender.o, uart_transmitter.i)
        self._add_registers(m, interpreter.bus, damaged=packets.ends & ~packets.sound)

        attempt, flags = Signal(), packets.header.flags
        with m.If(packets.sound):
            m.d.sync += [attempt.eq(flags.attempt), self.closed.eq(flags.close | (self.closed & ~flags.open))]
        m.d.comb += [
            uart_receiver.rx.eq(self.rx),
            self.tx.eq(uart_transmitter.tx),
            interpreter.core_ready.eq(self.core_ready),
            outbox.may_rewind.eq(sender.idle),
            sender.prompt.eq(packets.sound | (delay_flag(m, inbox.full) & ~inbox.full)),
            status.flags.board.eq(1),
            status.flags.open.eq(~self.closed),
            status.flags.attempt.eq(attempt),
            status.flags.missed.eq(inbox.missed),
            status.flags.full.eq(inbox.full),
            status.sequence.eq(inbox.expected),
            status.position.eq(outbox.position),
        ]
        return m

    def _add_registers(self, m: Module, bus: wiring.PureInterface, damaged: Value) -> None:
        """Lays the link's registers and the description over the core's."""
        registers = RegisterBank(self._config, LINK_REGISTERS, late_read=True)
        m.submodules.registers = ResetInserter(self.closed)(registers)
        m.submodules.nameplate = nameplate = Nameplate(self._description)
        share_bus(m, bus, self.bus, registers.bus, nameplate.bus)

        errors, counts = Signal.like(registers.link_errors), delay_flag(m, damaged)
        with m.If(self.closed):
            m.d.sync += errors.eq(0)
        with m.Elif(counts):
            m.d.sync += errors.eq(errors + 1)
        connect_registers(m, registers, LINK_REGISTERS.values(), wiring.flipped(self), link_errors=errors)
