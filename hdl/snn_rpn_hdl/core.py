"""The spiking region proposal network: events in, each frame's proposals out."""

from itertools import pairwise

from amaranth import Module
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.bit_refractory import BitRefractory
from snn_rpn_hdl.convolution import Convolution
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.proposals import ProposalBuffer
from snn_rpn_hdl.record_writer import RecordWriter
from snn_rpn_hdl.refractory import Refractory
from snn_rpn_hdl.registers import (
    BUS,
    RegisterBank,
    Table,
    allowance_write,
    connect_registers,
    decay_write,
    pixel_leak_write,
)
from snn_rpn_hdl.timebase import Timebase
from snn_rpn_hdl.tokens import INPUT_WORD, OUTPUT_WORD
from snn_rpn_hdl.windows import WindowIndex
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.registers import ALLOWANCE_TABLE, DECAY_TABLE, PIXEL_LEAK_TABLE, REGISTERS, Register

QUIET_CLOCKS = 4  # of `i.ready` with no input, after which every closed frame has left and the counters are final


class Core(wiring.Component):
    """Lines 1 to 12 of Algorithm 1. Time comes from timestamps alone, so stalls never change a result.

    Registers start from `config`. Write them only between reset and the first input word.
    After reset the core is `clearing` its memories, a word of each on every clock, and soon holds up its input.
    """

    def __init__(self, config: Config, fabric: Fabric = FAST, registers: dict[str, Register] = REGISTERS) -> None:
        self._config, self._fabric, self._registers = config, fabric, registers
        super().__init__(
            {
                "i": In(stream.Signature(INPUT_WORD)),  # events, times and flushes
                "o": Out(stream.Signature(OUTPUT_WORD)),  # each frame's records, then its number
                "bus": In(BUS),  # the registers and the tables
                "clearing": Out(1),  # the memories are being cleared after reset
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, config, fabric = Module(), self._config, self._fabric
        m.submodules.timebase = timebase = Timebase(config, fabric)
        m.submodules.refractory = refractory = (Refractory if config.pixel_bits else BitRefractory)(config, fabric)
        m.submodules.windows = windows = WindowIndex(config, fabric)
        m.submodules.convolution = convolution = Convolution(config, fabric)
        m.submodules.proposals = proposals = ProposalBuffer(config, fabric)
        m.submodules.records = records = RecordWriter(config)
        blocks: list[wiring.Component] = [timebase, refractory, windows, convolution, proposals, records]

        wiring.connect(m, wiring.flipped(self.i), timebase.i)
        for source, sink in pairwise(blocks):
            wiring.connect(m, source.o, sink.i)
        wiring.connect(m, timebase.frames, records.frames)
        wiring.connect(m, records.o, wiring.flipped(self.o))
        m.d.comb += self.clearing.eq(refractory.clearing | convolution.clearing | proposals.clearing)

        tables = {
            "pixel_leak": Table(PIXEL_LEAK_TABLE, pixel_leak_write(config)),
            "decay": Table(DECAY_TABLE, decay_write(config)),
            "allowances": Table(ALLOWANCE_TABLE, allowance_write(config)),
        }
        m.submodules.registers = registers = RegisterBank(config, self._registers, tables)
        wiring.connect(m, wiring.flipped(self.bus), registers.bus)
        wiring.connect(m, registers.pixel_leak, refractory.pixel_leak)
        wiring.connect(m, registers.decay, convolution.decay)
        wiring.connect(m, registers.allowances, convolution.allowances)
        connect_registers(m, registers, self._registers.values(), *blocks)
        return m
