"""All that a board holds: the core, between a serial port and a sensor's pins."""

from fractions import Fraction
from typing import Any

from amaranth import Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.aer import AerReceiver, AerStamper
from snn_rpn_hdl.core import Core
from snn_rpn_hdl.fabric import Fabric
from snn_rpn_hdl.link.link import PORT_REGISTERS, Link
from snn_rpn_hdl.registers import connect_registers, share_bus
from snn_rpn_hdl.stages import delay, delay_flag
from snn_rpn_hdl.time_guard import TimeGuard
from snn_rpn_hdl.view.stage import ViewStage
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.description import Description
from snn_rpn_model.spec.link import SENSOR_BUS_FIELDS
from snn_rpn_model.spec.packets import BAUD
from snn_rpn_model.spec.registers import REGISTERS
from snn_rpn_model.spec.sensor_port import SensorPort
from snn_rpn_model.spec.time_guard import PLAIN_STAMP, TIME_REGISTERS
from snn_rpn_model.spec.view_registers import has_view

SLOW_CLOCK_HZ = 30e6  # up to this, the view needs no pipeline


class System(wiring.Component):
    """Its pins are at their electrical levels and need not be in step with the clock. The handshake is active low.

    Buffer sizes are powers of two. `name` is the board's, as one word. `port_options` are those of `SensorPort`.
    Only the sensor's events pass through the view. The host applies it to its own, which spares the serial line.
    With `guards_time`, the host's words pass a time guard. The sensor's need none: the board stamps them itself.
    """

    def __init__(
        self,
        config: Config,
        *,
        clock_hz: float,
        input_bytes: int,
        output_words: int,
        sensor_words: int,
        core: wiring.Component | None = None,
        name: str = "virtual",
        port_options: dict[str, Any] | None = None,
        guards_time: bool = True,
    ) -> None:
        if clock_hz < 2 * BAUD:
            raise ValueError("a bit on the serial line must last two clocks or more")
        self._core = core or Core(config)  # or any component with its signature
        self.port = port = SensorPort(*config.sensor_size, **port_options or {})
        description = Description.of(name, clock_hz / 1e6, config, port).to_text()
        self._link = Link(config, Fraction(clock_hz) / BAUD, input_bytes, output_words, description)
        self._receiver = AerReceiver(port, clock_hz)
        self._stamper = AerStamper(port, clock_hz, sensor_words)
        self._guard = TimeGuard(config, PLAIN_STAMP, trusts_silence=True) if guards_time else None
        self._view = ViewStage(config, Fabric(fast_clock=clock_hz > SLOW_CLOCK_HZ)) if has_view(config) else None
        super().__init__(
            {
                "rx": In(1, init=1),  # the serial line from the host
                "tx": Out(1, init=1),  # and to it
                "aer_request": In(1, init=1),  # the sensor has an event on `aer_data`
                "aer_acknowledge": Out(1, init=1),  # the event has been read
                "aer_data": In(port.wires),  # the event's pixel
                "connected": Out(1),  # the host has opened a session
                "listening": Out(1),  # the sensor's events are being taken
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, in_session = Module(), ResetInserter(self._link.closed)
        m.submodules.link = link = self._link
        m.submodules.aer_receiver = receiver = self._receiver
        m.submodules.aer_stamper = stamper = in_session(self._stamper)
        m.submodules.core = core = in_session(self._core)

        wiring.connect(m, receiver.o, stamper.i)
        wiring.connect(m, core.o, link.frames)
        sensed, banks = stamper.o, [core.bus]
        if self._view:
            m.submodules.view = view = in_session(self._view)
            wiring.connect(m, stamper.o, view.i)
            sensed, banks = view.o, [core.bus, view.bus]
        share_bus(m, link.bus, *banks)
        readings = {"sensor_dropped": stamper.dropped, "sensor_bus": self._sensor_bus(m)}
        sent, is_guarding = self._guard_time(m, self._guard) if self._guard else (link.o, Const(0))
        readings |= {name: getattr(self._guard, name, Const(0, 32)) for name in TIME_REGISTERS}
        connect_registers(m, link, PORT_REGISTERS, receiver, stamper, **readings)
        m.d.comb += [
            link.rx.eq(self.rx),
            self.tx.eq(link.tx),
            receiver.request.eq(self.aer_request),
            receiver.data.eq(self.aer_data),
            self.aer_acknowledge.eq(receiver.acknowledge),
            self.connected.eq(~link.closed),
            self.listening.eq(link.listen),
            link.core_ready.eq(getattr(core, "network_ready", core.i.ready) & ~core.clearing & ~is_guarding),
        ]

        # One register before the core takes a word from either source, the host's first.
        m.d.comb += [sent.ready.eq(~core.i.valid), sensed.ready.eq(~core.i.valid & ~sent.valid)]
        with m.If(~core.i.valid):
            m.d.sync += core.i.payload.eq(Mux(sent.valid, sent.payload, sensed.payload))
        m.d.sync += core.i.valid.eq(~link.closed & Mux(core.i.valid, ~core.i.ready, sent.valid | sensed.valid))
        return m

    def _guard_time(self, m: Module, guard: TimeGuard) -> tuple[stream.Interface, Value]:
        """Returns the host's words, and whether any is still in the guard."""
        link = self._link
        m.submodules.time_guard = ResetInserter(link.closed)(guard)
        wiring.connect(m, link.o, guard.i)
        sets_frame_us = delay_flag(m, link.bus.write & (link.bus.address == REGISTERS["frame_us"].address))
        written = delay(m, link.bus.write_data)
        with m.If(link.closed):
            m.d.sync += guard.frame_us.eq(guard.frame_us.init)
        with m.Elif(sets_frame_us):
            m.d.sync += guard.frame_us.eq(written)
        return guard.o, guard.busy

    def _sensor_bus(self, m: Module) -> Value:
        """Only what the port holds anyway. The host finds a stuck wire by reading it again and again."""
        seen, word = Signal(data.StructLayout(SENSOR_BUS_FIELDS)), self._receiver.o.payload
        m.d.comb += [
            seen.address.eq(word.address),
            seen.is_column.eq(word.is_column),
            seen.row.eq(self._stamper.row),
            seen.acknowledged.eq(~self._receiver.acknowledge),
        ]
        return seen.as_value()
