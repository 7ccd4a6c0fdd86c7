"""The top of the exported IP."""

from amaranth import ClockDomain, DomainRenamer, Module, Signal
from amaranth.build import Platform
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.axi.control import Control, port_registers
from snn_rpn_hdl.axi.intake import Intake
from snn_rpn_hdl.axi.lite import AXI_LITE, LiteBridge
from snn_rpn_hdl.axi.origin import OriginFinder
from snn_rpn_hdl.axi.register_slice import RegisterSlice
from snn_rpn_hdl.core import Core
from snn_rpn_hdl.registers import connect_registers
from snn_rpn_hdl.stages import delay_flag
from snn_rpn_hdl.tokens import OUTPUT_WORD
from snn_rpn_hdl.view.stage import with_view
from snn_rpn_model.spec.axi import InputPort
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.words import OUTPUT_BITS


class AxiWrapper(wiring.Component):
    """A core behind AXI ports, with every output a register. It runs from reset on, so it needs no processor."""

    def __init__(self, config: Config, port: InputPort, core: wiring.Component | None = None) -> None:
        self._config, self._port = config, port
        self._core = core  # any component with the signature of a `Core` of the port's lanes
        super().__init__(
            {
                "aclk": In(1),  # the one clock
                "aresetn": In(1),  # synchronous, active low
                "s_axis_tdata": In(port.words.bits),  # AXI4-Stream in: events
                **{f"s_axis_{name}": In(bits) for name, bits in port.sidebands.items()},
                "s_axis_tvalid": In(1),
                "s_axis_tready": Out(1),
                "m_axis_tdata": Out(OUTPUT_BITS),  # AXI4-Stream out: a packet for each frame
                "m_axis_tlast": Out(1),  # with the frame's number
                "m_axis_tvalid": Out(1),
                "m_axis_tready": In(1),
                **{f"s_axi_{name}": member for name, member in AXI_LITE.items()},
                "irq": Out(1),  # active high, from a finished frame until `irq_pending` is cleared
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        # One clock. `inner` is what a stop resets too: all but the register port and the words on their way out.
        outer, inner = ClockDomain("sync", local=True), ClockDomain("inner", local=True)
        m.domains += [outer, inner]
        inside = DomainRenamer("inner")
        m.submodules.lite = lite = LiteBridge()
        m.submodules.control = control = Control(self._config, self._port)
        m.submodules.intake = intake = inside(Intake(self._config, self._port))
        m.submodules.origin = origin = inside(OriginFinder(self._config, self._port.lanes))
        network = self._core or Core(self._config, lanes=self._port.lanes)
        m.submodules.core = core = inside(with_view(self._config, network))
        m.submodules.output_slice = output = RegisterSlice(OUTPUT_WORD)
        m.d.comb += [outer.clk.eq(self.aclk), outer.rst.eq(~self.aresetn)]
        m.d.comb += [inner.clk.eq(self.aclk), inner.rst.eq(control.resets)]

        for name, port in AXI_LITE.items():
            pin, signal = getattr(self, f"s_axi_{name}"), getattr(lite, name)
            m.d.comb += signal.eq(pin) if port.flow == In else pin.eq(signal)
        wiring.connect(m, lite.bus, control.bus)
        wiring.connect(m, control.core, core.bus)
        wiring.connect(m, origin.origin, control.origin)
        wiring.connect(m, intake.o, origin.i)
        wiring.connect(m, origin.o, core.i)
        connect_registers(m, control, port_registers(self._port), intake, origin)
        m.d.comb += [
            control.read.eq(lite.read),
            control.partial.eq(lite.partial),
            control.ready.eq(delay_flag(m, ~core.clearing & ~control.resets)),
            control.started.eq(origin.started),
            control.flushing.eq(intake.flushing),
            origin.given.eq(control.origin_given),
            origin.frame_us.eq(control.frame_us),
            intake.open.eq(control.running & control.ready),
            intake.frame_us.eq(control.frame_us),
            intake.tkeep.eq(getattr(self, "s_axis_tkeep", 0)),
            intake.flush.eq(control.flush),
            intake.i.payload.eq(self.s_axis_tdata),
            intake.i.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(intake.i.ready),
        ]

        # A stop lets the frame that is being sent finish, so that no packet lacks its TLAST, and holds back the next.
        mid_frame = Signal()
        passes = (mid_frame | ~control.stopping) & ~control.resets
        with m.If(output.i.valid & output.i.ready):
            m.d.sync += mid_frame.eq(~core.o.payload.last)
        m.d.comb += [
            control.mid_frame.eq(mid_frame),
            control.finished.eq(delay_flag(m, output.i.valid & output.i.ready & core.o.payload.last)),
            self.irq.eq(control.irq),
            output.i.payload.eq(core.o.payload),
            output.i.valid.eq(core.o.valid & passes),
            core.o.ready.eq(output.i.ready),
            output.o.ready.eq(self.m_axis_tready),
            self.m_axis_tvalid.eq(output.o.valid),
            self.m_axis_tdata.eq(output.o.payload.data),
            self.m_axis_tlast.eq(output.o.payload.last),
        ]
        return m
