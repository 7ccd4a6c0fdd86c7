"""The whole network: events in, each frame's boxes out."""

from amaranth import Module
from amaranth.build import Platform
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from snn_rpn_hdl.core import Core
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.registers import share_bus
from snn_rpn_hdl.softcore.clusterer import Clusterer
from snn_rpn_hdl.softcore.processor import Firmware
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.softcore import core_registers


class SoftCore(wiring.Component):
    """`Core`, with its ports and its rules, but frames hold boxes. Events flow on while a frame is being clustered.

    In that time `i.ready` waits for `i.valid`, so that a quiet input still means that every closed frame has left.
    `network_ready` does not wait: a processor that is never idle must not keep a host from the counters.
    """

    def __init__(self, config: Config, firmware: Firmware, fabric: Fabric = FAST, lanes: int = 1) -> None:
        self._core = Core(config, fabric, core_registers(sends_boxes=True), lanes)
        self._clusterer = Clusterer(config, firmware)
        super().__init__(
            {
                **self._core.signature.members,
                "network_ready": Out(1),  # the network's own `i.ready`
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        m.submodules.clusterer = clusterer = self._clusterer
        wiring.connect(m, core.o, clusterer.i)
        wiring.connect(m, clusterer.o, wiring.flipped(self.o))
        m.d.comb += [
            core.i.valid.eq(self.i.valid),
            core.i.payload.eq(self.i.payload),
            self.i.ready.eq(core.i.ready & (self.i.valid | ~clusterer.busy)),
            self.network_ready.eq(core.i.ready),
            self.clearing.eq(core.clearing),
        ]
        share_bus(m, self.bus, core.bus, clusterer.bus)
        return m
