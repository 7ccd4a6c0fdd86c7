"""The clustering layer: a processor between two streams, with its registers."""

from enum import IntEnum

from amaranth import Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.registers import BUS, RegisterBank, connect_registers
from snn_rpn_hdl.softcore.processor import PORT_ADDRESS_BITS, Firmware, Processor
from snn_rpn_hdl.stages import delay, delay_flag
from snn_rpn_hdl.tokens import OUTPUT_WORD
from snn_rpn_model.spec.clustering import CLUSTERING_SETTINGS, REJECTIONS
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.registers import Role
from snn_rpn_model.spec.softcore import SOFTCORE_REGISTERS


class Port(IntEnum):
    """The firmware's view, by word address. An access waits until its stream can serve it."""

    WORD = 0  # a read takes a word from the input; a write sends one
    LAST = 1  # a read tells whether the next word ends its frame; a write sends the word that ends a frame
    SETTINGS = 2 ** (PORT_ADDRESS_BITS - 2)  # and up, to read, in the order of their table
    REJECTED = 2 ** (PORT_ADDRESS_BITS - 1)  # and up, to write, likewise


class Clusterer(wiring.Component):
    """Frames of proposals in, frames of boxes out. It takes in a whole frame, and then nothing until its boxes are out.

    It is `busy` from when a frame's first word is offered until its last has left.
    """

    def __init__(self, config: Config, firmware: Firmware) -> None:
        self._config, self._firmware = config, firmware
        words = stream.Signature(OUTPUT_WORD)
        super().__init__(
            {
                "i": In(words),  # frames of proposals
                "o": Out(words),  # frames of boxes
                "bus": In(BUS),  # the clustering's registers
                "busy": Out(1),  # a frame is inside, or is offered
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.processor = processor = Processor(self._firmware)
        ports = processor.ports
        is_setting, is_last = (ports.address & Port.SETTINGS).any(), (ports.address & Port.LAST).any()
        is_register = (ports.address & (Port.SETTINGS | Port.REJECTED)).any()
        moves = ports.valid & ports.ready & ~is_register

        # Each stream has a register of its own, so that no path joins the processor to its neighbours.
        word, has_word = Signal(OUTPUT_WORD, reset_less=True), Signal()
        m.d.comb += self.i.ready.eq(~has_word)
        with m.If(~has_word):
            m.d.sync += [word.eq(self.i.payload), has_word.eq(self.i.valid)]
        with m.Elif(moves & ~ports.write & ~is_last):
            m.d.sync += has_word.eq(0)
        with m.If(~self.o.valid):
            m.d.sync += [
                self.o.valid.eq(moves & ports.write),
                self.o.payload.data.eq(ports.write_data),
                self.o.payload.last.eq(is_last),
            ]
        with m.Elif(self.o.ready):
            m.d.sync += self.o.valid.eq(0)

        working = Signal()
        with m.If(moves):
            m.d.sync += working.eq(~(ports.write & is_last))
        m.submodules.registers = registers = RegisterBank(self._config, SOFTCORE_REGISTERS)
        wiring.connect(m, wiring.flipped(self.bus), registers.bus)
        readings = [register for register in SOFTCORE_REGISTERS.values() if register.role != Role.SETTING]
        connect_registers(m, registers, readings, slowest_frame_clocks=_longest_run(m, working), **_counters(m, ports))

        setting = Signal(32)
        with m.Switch(ports.address):
            for address, row in enumerate(CLUSTERING_SETTINGS, Port.SETTINGS):
                with m.Case(address):
                    m.d.comb += setting.eq(getattr(registers, row.name))
        m.d.comb += [
            ports.ready.eq(is_register | Mux(ports.write, ~self.o.valid, has_word)),
            ports.read_data.eq(Mux(is_setting, setting, Mux(is_last, word.last, word.data))),
            self.busy.eq(self.i.valid | has_word | working | self.o.valid),
        ]
        return m


def _counters(m: Module, ports: wiring.PureInterface) -> dict[str, Signal]:
    """The firmware does the counting, and writes the totals. They land a clock later, to keep its paths short."""
    counters, total = {}, delay(m, ports.write_data)
    for address, row in enumerate(REJECTIONS, Port.REJECTED):
        counters[row.counter] = counter = Signal(32, name=row.counter)
        with m.If(delay_flag(m, ports.valid & ports.write & (ports.address == address))):
            m.d.sync += counter.eq(total)
    return counters


def _longest_run(m: Module, flag: Signal) -> Signal:
    """The most clocks on end for which the flag has been high."""
    run, longest = Signal(32), Signal(32)
    m.d.sync += run.eq(Mux(flag, run + 1, 0))
    with m.If(flag & (run == longest)):
        m.d.sync += longest.eq(longest + 1)
    return longest
