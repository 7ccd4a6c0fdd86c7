"""Notices the frames in which neurons fired all over the layer, as they do when the camera moves."""

from amaranth import Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.stages import delay_flag
from snn_rpn_model.spec.alarms import ALARM_BITS, stretches
from snn_rpn_model.spec.config import Config


class Restlessness(wiring.Component):
    """Watches the read-out's scan, and counts its stretches in which enough neurons fired.

    A `sparse` scan gives only the neurons that fired, and so must say where they lie.
    """

    def __init__(self, config: Config, sparse: bool = False) -> None:
        self._rule, self._neurons, self._sparse = stretches(config), config.neurons, sparse
        super().__init__(
            {
                "start": In(1),  # a scan begins, some clocks after the last one ended
                "valid": In(1),  # it gives a neuron
                "fired": In(1),  # that neuron fired; never high without `valid`
                "stretch": In(range(config.neurons // self._rule.length + 1)),  # that holds it, if the scan is sparse
                "restless_frames": Out(ALARM_BITS),  # counts the scans with enough such stretches
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, rule = Module(), self._rule
        place, fired = Signal(range(rule.length)), Signal(range(rule.length + 1))
        counts = self.fired
        if self._sparse:
            last_stretch = Signal.like(self.stretch)
            counts &= self.stretch == last_stretch  # the first of a stretch never makes it busy
            with m.If(self.start):
                m.d.sync += fired.eq(0)
            with m.Elif(self.fired):
                m.d.sync += [last_stretch.eq(self.stretch), fired.eq(Mux(counts, fired + 1, 1))]
        else:
            with m.If(self.start | (self.valid & (place == rule.length - 1))):
                m.d.sync += [place.eq(0), fired.eq(0)]
            with m.Elif(self.valid):
                m.d.sync += [place.eq(place + 1), fired.eq(fired + self.fired)]

        busy_stretches = Signal(range(self._neurons // rule.length + 2))
        turns_busy = delay_flag(m, counts & (fired == rule.least_fired - 1))
        with m.If(self.start):
            m.d.sync += busy_stretches.eq(0)
        with m.Elif(turns_busy):
            m.d.sync += busy_stretches.eq(busy_stretches + 1)
        with m.If(delay_flag(m, turns_busy & (busy_stretches == rule.least_busy - 1))):
            m.d.sync += self.restless_frames.eq(self.restless_frames + 1)
        return m
