"""The spiking region proposal network: events in, each frame's proposals out."""

from functools import partial
from itertools import pairwise

from amaranth import ClockDomain, ClockSignal, Const, DomainRenamer, Module, Signal, Value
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
from snn_rpn_hdl.stages import delay
from snn_rpn_hdl.timebase import Timebase
from snn_rpn_hdl.tokens import OUTPUT_WORD, input_word, pixel_token
from snn_rpn_hdl.vectors import Aligner, Unpacker
from snn_rpn_hdl.windows import WindowIndex
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.registers import ALLOWANCE_TABLE, DECAY_TABLE, PIXEL_LEAK_TABLE, REGISTERS, Register

QUIET_CLOCKS = 4  # of `i.ready` with no input, after which every closed frame has left and the counters are final
VECTOR_QUIET_CLOCKS = 16  # the same with several lanes


class Core(wiring.Component):
    """Lines 1 to 12 of Algorithm 1. Time comes from timestamps alone, so stalls never change a result.

    Registers start from `config`. Write them only between reset and the first input word.
    After reset the core is `clearing` its memories, a word of each on every clock, and soon holds up its input.
    It takes a word a clock, of up to `lanes` events. Only the refractory layer is that wide: spikes go on one a clock.
    """

    def __init__(
        self, config: Config, fabric: Fabric = FAST, registers: dict[str, Register] = REGISTERS, lanes: int = 1
    ) -> None:
        self._config, self._fabric, self._registers, self._lanes = config, fabric.fitted_to(config), registers, lanes
        super().__init__(
            {
                "i": In(stream.Signature(input_word(lanes))),  # events, times and flushes
                "o": Out(stream.Signature(OUTPUT_WORD)),  # each frame's records, then its number
                "bus": In(BUS),  # the registers and the tables
                "clearing": Out(1),  # the memories are being cleared after reset
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, config, fabric, lanes = Module(), self._config, self._fabric, self._lanes
        is_wide = not config.pixel_bits and lanes == fabric.pixels_per_word
        timebase, records = Timebase(config, fabric, lanes), RecordWriter(config)
        refractory = (
            Refractory(config, fabric) if config.pixel_bits else BitRefractory(config, fabric, lanes if is_wide else 1)
        )
        windows, convolution = WindowIndex(config, fabric), Convolution(config, fabric)
        proposals = ProposalBuffer(config, fabric)
        layers = {"refractory": refractory, "windows": windows, "convolution": convolution, "proposals": proposals}
        blocks: list[wiring.Component] = [timebase, *layers.values(), records]
        m.submodules.timebase, m.submodules.records = timebase, records
        if lanes > 1:
            m.submodules.aligner = aligner = Aligner(lanes)
            layers["unpacker"] = unpacker = Unpacker(partial(pixel_token, config), lanes)
            blocks.insert(blocks.index(windows if is_wide else refractory), unpacker)
            blocks.insert(0, aligner)
        resetting = self._add_layers(m, layers)

        wiring.connect(m, wiring.flipped(self.i), blocks[0].i)
        for source, sink in pairwise(blocks):
            wiring.connect(m, source.o, sink.i)
        if lanes > 1:
            with m.If(~self.i.valid & ~delay(m, timebase.i.ready)):
                m.d.comb += self.i.ready.eq(0)  # so that a ready input still means a quiet core
        with m.If(resetting):
            m.d.comb += records.i.valid.eq(0)
        wiring.connect(m, timebase.frames, records.frames)
        wiring.connect(m, records.o, wiring.flipped(self.o))
        m.d.comb += self.clearing.eq(resetting | refractory.clearing | convolution.clearing | proposals.clearing)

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

    def _add_layers(self, m: Module, layers: dict[str, wiring.Component]) -> Value:
        """Reset takes a clock to cross a large chip. Returns whether it is on its way, with outputs still stale."""
        for name, layer in layers.items():
            m.submodules[name] = DomainRenamer("layers")(layer) if self._fabric.large else layer
        if not self._fabric.large:
            return Const(0)
        was_reset, resetting, arrived = Signal(init=1), Signal(init=1), Signal(init=1, reset_less=True)
        m.domains.layers = domain = ClockDomain(local=True)
        m.d.sync += [was_reset.eq(0), resetting.eq(was_reset), arrived.eq(was_reset)]
        m.d.comb += [domain.clk.eq(ClockSignal()), domain.rst.eq(arrived)]
        return resetting
