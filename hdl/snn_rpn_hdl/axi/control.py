"""The wrapper's registers, and the guard on the core's."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.registers import BUS, RegisterBank, connect_registers, register_ports, setting_ports
from snn_rpn_hdl.stages import delay, delay_flag
from snn_rpn_hdl.timebase import TIME_BITS
from snn_rpn_model.spec.axi import STATUS_BITS, InputPort
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.registers import REGISTERS, Register
from snn_rpn_model.spec.view_registers import mask_count, mask_registers

_OWN_REGISTERS = ("run", "flush", "status", "irq_enable", "irq_pending")


def port_registers(port: InputPort) -> list[Register]:
    """Those that `Control` does not deal with itself. They are its ports, for the blocks around it."""
    return [register for name, register in port.registers.items() if name not in _OWN_REGISTERS]


class Control(wiring.Component):
    """Lets writes reach the core only while it is stopped, but for masks. A stop resets it between frames."""

    def __init__(self, config: Config, port: InputPort) -> None:
        self._config, self._registers = config, port.registers
        super().__init__(
            {
                "bus": In(BUS),  # from the AXI port
                "read": In(1),  # `bus` is reading
                "partial": In(1),  # a write lacked a byte strobe
                "core": Out(BUS),  # to the core's registers
                "origin": In(stream.Signature(TIME_BITS)),  # to be written to `origin_us`
                "origin_given": Out(1),  # `origin_us` has been written
                "frame_us": setting_ports(config, "frame_us")["frame_us"].flip(),  # a copy of the core's
                "running": Out(1),  # `run` is 1, and no stop is under way
                "stopping": Out(1),  # a stop has been asked for, and its reset is still to come
                "resets": Out(1, init=1),  # resets the core and its input path
                "mid_frame": In(1),  # a frame is half sent
                "flush": Out(1),  # a pulse for each flush that is asked for
                "flushing": In(1),  # the core has not yet taken that flush
                "ready": In(1),  # the core has cleared its memories
                "started": In(1),  # the origin is final
                "finished": In(1),  # a frame's last word goes to the output
                "irq": Out(1),  # a frame has finished since `irq_pending` was cleared, and `irq_enable` is set
                **register_ports(config, port_registers(port)),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, bus = Module(), self.bus
        m.submodules.registers = registers = RegisterBank(self._config, self._registers, late_read=True)
        run, stopped, refused = Signal(), Signal(), Signal()
        own = bus.address.matches(*(register.address for register in self._registers.values()))
        is_mask = bus.address.matches(*(register.address for register in mask_registers(mask_count(self._config))))
        sets_core = delay_flag(m, bus.write & ~own)
        sets_origin = delay_flag(m, bus.write & (bus.address == REGISTERS["origin_us"].address))
        sets_frame_us = delay_flag(m, bus.write & (bus.address == REGISTERS["frame_us"].address))
        asks_stop = registers.written.run & ~registers.written_data[0]
        asks_flush = registers.written.flush & registers.written_data[0]

        # The origin borrows the core's bus on a clock that AXI leaves free.
        m.d.comb += self.origin.ready.eq(~bus.write & ~self.read)
        lends = self.origin.valid & self.origin.ready
        m.d.comb += [
            self.core.address.eq(delay(m, Mux(lends, REGISTERS["origin_us"].address, bus.address))),
            self.core.write_data.eq(delay(m, Mux(lends, self.origin.payload, bus.write_data))),
            self.core.write.eq(delay_flag(m, lends | (bus.write & Mux(is_mask, ~self.stopping, ~own & stopped)))),
            self.running.eq(run & ~self.stopping),
        ]
        with m.If(self.core.write & sets_origin):
            m.d.sync += self.origin_given.eq(1)
        with m.If(self.core.write & sets_frame_us):
            m.d.sync += self.frame_us.eq(self.core.write_data)

        m.d.sync += [
            stopped.eq(~run & ~self.stopping),
            self.resets.eq(self.stopping & ~self.mid_frame & ~self.resets),
            self.flush.eq(asks_flush & self.running),
        ]
        with m.If(self.resets):
            m.d.sync += [self.stopping.eq(0), self.origin_given.eq(0), self.frame_us.eq(self.frame_us.init)]
        with m.If(asks_stop):
            m.d.sync += [self.stopping.eq(1), stopped.eq(0), refused.eq(0)]
        with m.If(self.partial | (sets_core & ~self.core.write) | (asks_flush & ~self.running)):
            m.d.sync += refused.eq(1)

        irq_enable, irq_pending = Signal(), Signal()
        clears_irq = (registers.written.irq_pending & registers.written_data[0]) | self.resets
        m.d.sync += [irq_pending.eq(self.finished | (irq_pending & ~clears_irq)), self.irq.eq(irq_pending & irq_enable)]

        live = ~self.stopping
        status = {"stopped": stopped, "ready": self.ready & live, "started": self.started & live, "refused": refused}
        signals = {"run": run, "flush": self.flush | self.flushing, "status": Cat(status[name] for name in STATUS_BITS)}
        signals |= {"irq_enable": irq_enable, "irq_pending": irq_pending}
        connect_registers(m, registers, self._registers.values(), wiring.flipped(self), **signals)
        m.d.comb += [
            registers.bus.address.eq(bus.address),
            registers.bus.write.eq(bus.write),
            registers.bus.write_data.eq(bus.write_data),
            # The core's answer is a clock behind, since its address goes through a register.
            bus.read_data.eq(delay(m, delay(m, registers.bus.read_data) | self.core.read_data)),
        ]
        return m
