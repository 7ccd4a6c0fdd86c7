"""The clustering layer: a processor between two streams, with its registers."""

from enum import IntEnum
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.pipeline import delay, delay_flag
from snn_rpn_hdl.registers import BUS
from snn_rpn_hdl.softcore.processor import Firmware, Processor
from snn_rpn_hdl.tokens import OUTPUT_WORD
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.softcore import CLUSTERING_SETTINGS, SOFTCORE_REGISTERS


class Port(IntEnum):
    """The firmware's view, by word address. An access waits until its stream can serve it."""

    WORD = 0  # a read takes a word from the input; a write sends one
    LAST = 1  # a read tells whether the next word ends its frame; a write sends the word that ends a frame
    SETTINGS = 16  # and up, in the order of the register table


class Clusterer(wiring.Component):
    """Frames of proposals in, frames of boxes out. It takes in a whole frame, and then nothing until its boxes are out.

    It is `busy` from when a frame's first word is offered until its last has left.
    """

    def __init__(self, config: Config, firmware: Firmware) -> None:
        self._config, self._firmware = config, firmware
        words = stream.Signature(OUTPUT_WORD)
        super().__init__({"i": In(words), "o": Out(words), "bus": In(BUS), "busy": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.processor = processor = Processor(self._firmware)
        ports = processor.ports
        is_setting, is_last = (ports.address & Port.SETTINGS).any(), (ports.address & Port.LAST).any()
        moves = ports.valid & ports.ready & ~is_setting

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
        settings = self._registers(m, slowest_frame_clocks=_longest_run(m, working))
        setting = Signal(32)
        with m.Switch(ports.address):
            for address, register in enumerate(settings, Port.SETTINGS):
                with m.Case(address):
                    m.d.comb += setting.eq(register)
        m.d.comb += [
            ports.ready.eq(is_setting | Mux(ports.write, ~self.o.valid, has_word)),
            ports.read_data.eq(Mux(is_setting, setting, Mux(is_last, word.last, word.data))),
            self.busy.eq(self.i.valid | has_word | working | self.o.valid),
        ]
        return m

    def _registers(self, m: Module, **values: Any) -> list[Signal]:
        """Serves the bus, with 0 at every address that is not its own. Returns the settings."""
        config, bus = self._config, self.bus
        write_data = delay(m, bus.write_data)
        for register in CLUSTERING_SETTINGS:
            values[register.name] = Signal(register.bits(config), init=register.value(config), name=register.name)
            with m.If(delay_flag(m, bus.write & (bus.address == register.address))):
                m.d.sync += values[register.name].eq(write_data)
        m.d.sync += bus.read_data.eq(0)
        with m.Switch(bus.address):
            for name, register in SOFTCORE_REGISTERS.items():
                with m.Case(register.address):
                    m.d.sync += bus.read_data.eq(values.get(name, register.value(config)))
        return [values[register.name] for register in CLUSTERING_SETTINGS]


def _longest_run(m: Module, flag: Signal) -> Signal:
    """The most clocks on end for which the flag has been high."""
    run, longest = Signal(32), Signal(32)
    m.d.sync += run.eq(Mux(flag, run + 1, 0))
    with m.If(flag & (run == longest)):
        m.d.sync += longest.eq(longest + 1)
    return longest
