"""A board's description of itself, for the host to read."""

from amaranth import Module, Mux
from amaranth.build import Platform
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In

from snn_rpn_hdl.registers import BUS
from snn_rpn_hdl.stages import delay
from snn_rpn_model.spec.link import DESCRIPTION_ADDRESS, MAX_DESCRIPTION


class Nameplate(wiring.Component):
    """A character at each address from `DESCRIPTION_ADDRESS` on, then a 0. Lower addresses read as 0."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_DESCRIPTION:
            raise ValueError(f"a description has {MAX_DESCRIPTION} characters at most, not {len(text)}")
        self._characters = text.encode("ascii")
        super().__init__({"bus": In(BUS)})

    def elaborate(self, platform: Platform | None) -> Module:
        m, depth = Module(), 2 ** max(len(self._characters).bit_length(), 1)
        m.submodules.text = memory = Memory(shape=7, depth=depth, init=self._characters)
        reader, is_addressed = memory.read_port(), delay(m, (self.bus.address & DESCRIPTION_ADDRESS).any())
        m.d.comb += [reader.addr.eq(self.bus.address), self.bus.read_data.eq(Mux(is_addressed, reader.data, 0))]
        return m
