"""The IP inside an Amaranth design."""

from amaranth import ClockSignal, DomainRenamer, Instance, Module, ResetSignal, Signal
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn.export.ip import Ip
from snn_rpn.export.rtl import verilog
from snn_rpn_hdl.axi.lite import AXI_LITE
from snn_rpn_hdl.tokens import OUTPUT_WORD


class RegionProposer(wiring.Component):
    """Input words in, and a packet for each frame out, in the `sync` domain. It runs from reset.

    On a platform it is the Verilog of an export, whose memories suit the tools and which holds any soft-core's
    processor. With none, as in Amaranth's simulator, it is the same logic in Amaranth, less that processor.
    """

    def __init__(self, ip: Ip) -> None:
        self._ip = ip
        super().__init__(
            {
                "i": In(stream.Signature(ip.port.words.bits)),  # whole beats, in the input format
                "o": Out(stream.Signature(OUTPUT_WORD)),  # `data`, and `last` with the frame's number
                "bus": In(wiring.Signature(AXI_LITE).flip()),  # AXI4-Lite; it may be left unconnected
                "irq": Out(1),  # a frame is finished, and `irq_enable` is set
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, ports = Module(), self._ip.ports
        if platform is None:
            wrapper = self._ip.wrapper()
            # Its own domains may not share a name with the design's.
            m.submodules.wrapper = DomainRenamer({"sync": "proposer", "inner": "proposer_inner"})(wrapper)
            pins = {port.name: getattr(wrapper, port.name) for port in ports}
        else:
            platform.add_file(f"{self._ip.name}.v", verilog(self._ip))
            pins = {port.name: Signal(port.bits, name=port.name) for port in ports}
            connections = (("i" if port.is_input else "o", port.name, pins[port.name]) for port in ports)
            m.submodules.wrapper = Instance(self._ip.name, *connections)

        ours = {
            "aclk": ClockSignal(),
            "aresetn": ~ResetSignal(allow_reset_less=True),
            "s_axis_tdata": self.i.payload,
            "s_axis_tkeep": -1,
            "s_axis_tuser": 0,
            "s_axis_tlast": 0,
            "s_axis_tvalid": self.i.valid,
            "s_axis_tready": self.i.ready,
            "m_axis_tdata": self.o.payload.data,
            "m_axis_tlast": self.o.payload.last,
            "m_axis_tvalid": self.o.valid,
            "m_axis_tready": self.o.ready,
            **{f"s_axi_{name}": getattr(self.bus, name) for name in AXI_LITE},
            "irq": self.irq,
        }
        for port in ports:
            pin, signal = pins[port.name], ours[port.name]
            m.d.comb += pin.eq(signal) if port.is_input else signal.eq(pin)
        return m
