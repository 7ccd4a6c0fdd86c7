"""The wrapper's registers, and the guard on the core's."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.pipeline import delay, delay_flag
from snn_rpn_hdl.registers import BUS, setting_ports
from snn_rpn_hdl.timebase import TIME_BITS
from snn_rpn_model.spec.axi import AXI_REGISTERS, STATUS_BITS
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.registers import REGISTERS


class Control(wiring.Component):
    """Lets writes reach the core only while it is stopped. A stop resets it, as soon as no frame is half sent."""

    def __init__(self, config: Config) -> None:
        super().__init__(
            {
                "bus": In(BUS),
                "read": In(1),
                "partial": In(1),
                "core": Out(BUS),
                "origin": In(stream.Signature(TIME_BITS)),
                "origin_given": Out(1),
                "frame_us": setting_ports(config, "frame_us")["frame_us"].flip(),
                "running": Out(1),
                "stopping": Out(1),
                "resets": Out(1, init=1),
                "mid_frame": In(1),
                "flush": Out(1),
                "flushing": In(1),
                "ready": In(1),
                "started": In(1),
                "untimed": In(32),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, bus = Module(), self.bus
        run, stopped, refused = Signal(init=1), Signal(), Signal()
        own = bus.address.matches(*(register.address for register in AXI_REGISTERS.values()))
        sets_core = delay_flag(m, bus.write & ~own)
        sets_run, sets_flush, sets_origin, sets_frame_us = (
            delay_flag(m, bus.write & (bus.address == (REGISTERS | AXI_REGISTERS)[name].address))
            for name in ("run", "flush", "origin_us", "frame_us")
        )
        value = self.core.write_data

        # The origin borrows the core's bus on a clock that AXI leaves free.
        m.d.comb += self.origin.ready.eq(~bus.write & ~self.read)
        lends = self.origin.valid & self.origin.ready
        m.d.comb += [
            self.core.address.eq(delay(m, Mux(lends, REGISTERS["origin_us"].address, bus.address))),
            self.core.write_data.eq(delay(m, Mux(lends, self.origin.payload, bus.write_data))),
            self.core.write.eq(delay_flag(m, lends | (bus.write & ~own & stopped))),
            self.running.eq(run & ~self.stopping),
        ]
        with m.If(self.core.write & sets_origin):
            m.d.sync += self.origin_given.eq(1)
        with m.If(self.core.write & sets_frame_us):
            m.d.sync += self.frame_us.eq(value)

        m.d.sync += [
            stopped.eq(~run & ~self.stopping),
            self.resets.eq(self.stopping & ~self.mid_frame & ~self.resets),
            self.flush.eq(sets_flush & value[0] & self.running),
        ]
        with m.If(self.resets):
            m.d.sync += [self.stopping.eq(0), self.origin_given.eq(0), self.frame_us.eq(self.frame_us.init)]
        with m.If(sets_run):
            m.d.sync += run.eq(value[0])
            with m.If(~value[0]):
                m.d.sync += [self.stopping.eq(1), stopped.eq(0), refused.eq(0)]
        with m.If(self.partial | (sets_core & ~self.core.write) | (sets_flush & value[0] & ~self.running)):
            m.d.sync += refused.eq(1)

        live = ~self.stopping
        status = {"stopped": stopped, "ready": self.ready & live, "started": self.started & live, "refused": refused}
        values = {"run": run, "flush": self.flush | self.flushing, "untimed": self.untimed}
        values["status"] = Cat(status[name] for name in STATUS_BITS)
        own_data = Signal(32, reset_less=True)
        m.d.sync += own_data.eq(0)
        for name, register in AXI_REGISTERS.items():
            with m.If(self.core.address == register.address):
                m.d.sync += own_data.eq(values[name])
        m.d.comb += bus.read_data.eq(delay(m, own_data | self.core.read_data))
        return m
