"""The host's commands become the core's input words and register accesses."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.core import QUIET_CLOCKS
from snn_rpn_hdl.registers import BUS
from snn_rpn_hdl.stages import delay_flag
from snn_rpn_hdl.tokens import INPUT_WORD
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.link import Command, column_bits, pixel_bytes
from snn_rpn_model.spec.words import Kind


class Interpreter(wiring.Component):
    """One command at a time. A read waits until `core_ready` has lasted, so that counters include all before it."""

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "i": In(stream.Signature(8)),  # the bytes of commands
                "o": Out(stream.Signature(INPUT_WORD)),  # words for the core
                "bus": Out(BUS),  # to the registers
                "replies": Out(stream.Signature(32)),  # the value of each register that is read
                "core_ready": In(1),  # the core would take a word
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, config, byte = Module(), self._config, self.i.payload
        value, operand = Signal(32, reset_less=True), Signal(8 * pixel_bytes(config), reset_less=True)
        kind, writes = Signal(Kind), Signal()
        left = Signal(range(4))  # bytes of the operand after the next
        # A word may still be on its way to the core, which takes one more clock.
        quiet = Signal(QUIET_CLOCKS + 1)
        m.d.sync += [quiet.eq(0), self.bus.write.eq(0)]
        m.d.comb += [
            self.o.payload.t.eq(value),
            self.o.payload.x.eq(operand[: column_bits(config)]),
            self.o.payload.y.eq(operand[column_bits(config) :]),
            self.o.payload.kind.eq(kind),
            self.bus.address.eq(operand),
            self.bus.write_data.eq(value),
            self.replies.payload.eq(self.bus.read_data),
        ]
        core_ready = delay_flag(m, self.core_ready)

        with m.FSM():
            with m.State("command"), m.If(self.i.valid):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += writes.eq(byte == Command.WRITE)
                with m.Switch(byte):
                    with m.Case(Command.VALUE):
                        m.d.sync += left.eq(3)
                        m.next = "value"
                    with m.Case(Command.WRITE, Command.READ):
                        m.d.sync += left.eq(1)
                        m.next = "address"
                    with m.Case(Command.TIME, Command.FLUSH):
                        m.d.sync += kind.eq(Mux(byte == Command.TIME, Kind.TIME, Kind.FLUSH))
                        m.next = "offer"
                    with m.Default():
                        m.d.sync += [kind.eq(Kind.EVENT), left.eq(pixel_bytes(config) - 2)]
                        m.next = "pixel"
            for state, then in (("value", "command"), ("address", "access"), ("pixel", "offer")):
                with m.State(state), m.If(self.i.valid):
                    m.d.comb += self.i.ready.eq(1)
                    m.d.sync += left.eq(left - 1)
                    if state == "value":
                        m.d.sync += value.eq(Cat(byte, value))
                    with m.If(left == 0):
                        m.next = then
            with m.State("offer"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "command"
            with m.State("access"):
                m.d.sync += quiet.eq(Mux(core_ready, Cat(1, quiet), 0))
                with m.If(writes):
                    m.d.sync += self.bus.write.eq(1)
                    m.next = "command"
                with m.Elif(quiet[-1]):
                    m.next = "reply"
            with m.State("reply"):
                m.d.comb += self.replies.valid.eq(1)
                with m.If(self.replies.ready):
                    m.next = "command"
        with m.If(self.i.ready):
            m.d.sync += operand.eq(Cat(byte, operand))
        return m
