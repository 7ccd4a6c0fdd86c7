"""The whole view with its registers, alone or before a core."""

from itertools import pairwise

from amaranth import Module
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.registers import BUS, RegisterBank, connect_registers, share_bus
from snn_rpn_hdl.stages import delay
from snn_rpn_hdl.tokens import input_word
from snn_rpn_hdl.vectors import Unpacker
from snn_rpn_hdl.view.binner import Binner
from snn_rpn_hdl.view.selector import Selector
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.registers import REGISTERS, Register
from snn_rpn_model.spec.view_registers import OUTSIDE, has_view, view_registers
from snn_rpn_model.spec.words import Kind

_INPUT_COUNTERS = (REGISTERS["events"], REGISTERS["dropped"])


class ViewStage(wiring.Component):
    """The sensor's words in, and the network's out. Masks may be written at any time.

    One word a clock, unless vectors are binned for a layer that must see every event: those go on one a clock.
    `counters` are the registers that it serves beside its own.
    """

    def __init__(
        self, config: Config, fabric: Fabric = FAST, lanes: int = 1, counters: tuple[Register, ...] = (OUTSIDE,)
    ) -> None:
        self._config, self._fabric, self._lanes = config, fabric, lanes
        self._registers = view_registers(config, *counters)
        super().__init__(
            {
                "i": In(stream.Signature(input_word(lanes))),  # in the sensor's pixels
                "o": Out(stream.Signature(input_word(lanes))),  # in the network's
                "bus": In(BUS),  # reads as 0 at every address but its own
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, config, fabric, lanes = Module(), self._config, self._fabric, self._lanes
        m.submodules.selector = selector = Selector(config, fabric, lanes)
        blocks: list[wiring.Component] = [selector]
        unpacks = lanes > 1 and config.binning > 1 and not config.merges
        if unpacks:
            m.submodules.unpacker = unpacker = Unpacker(input_word, lanes)
            blocks.append(unpacker)
        if config.binning > 1:
            m.submodules.binner = binner = Binner(config, fabric, 1 if unpacks else lanes)
            blocks.append(binner)
        wiring.connect(m, wiring.flipped(self.i), selector.i)
        for source, sink in pairwise(blocks):
            wiring.connect(m, source.o, sink.i)
        last = blocks[-1].o
        m.d.comb += [self.o.valid.eq(last.valid), self.o.payload.eq(last.payload), last.ready.eq(self.o.ready)]
        if unpacks:
            m.d.comb += self.o.payload.mask.eq(last.payload.kind == Kind.EVENT)

        m.submodules.registers = registers = RegisterBank(config, self._registers)
        wiring.connect(m, wiring.flipped(self.bus), registers.bus)
        outside = {OUTSIDE.name: selector.dropped} if OUTSIDE.name in self._registers else {}
        connect_registers(m, registers, self._registers.values(), selector, **outside)
        return m


class ViewedCore(wiring.Component):
    """A core that takes the sensor's words. Its `events` and `dropped` count those, as they were before the view."""

    def __init__(self, config: Config, core: wiring.Component) -> None:
        self._core = core
        self._view = ViewStage(config, lanes=max(len(core.i.payload.mask), 1), counters=_INPUT_COUNTERS)
        super().__init__(core.signature)

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.view, m.submodules.core = view, core = self._view, self._core
        wiring.connect(m, wiring.flipped(self.i), view.i)
        wiring.connect(m, view.o, core.i)
        wiring.connect(m, core.o, wiring.flipped(self.o))
        m.d.comb += self.clearing.eq(core.clearing)
        share_bus(m, self.bus, view.bus, core.bus)
        with m.If(delay(m, self.bus.address.matches(*(counter.address for counter in _INPUT_COUNTERS)))):
            m.d.comb += self.bus.read_data.eq(view.bus.read_data)
        return m


def with_view(config: Config, core: wiring.Component) -> wiring.Component:
    return ViewedCore(config, core) if has_view(config) else core
