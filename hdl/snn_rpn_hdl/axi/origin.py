"""Finds where frame 1 starts, for a camera whose clock starts anywhere."""

from amaranth import Module, Signal
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import divide_step
from snn_rpn_hdl.registers import setting_ports
from snn_rpn_hdl.timebase import TIME_BITS
from snn_rpn_hdl.tokens import input_word
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.words import Kind

WRITE_CLOCKS = 4  # for the origin to reach the core's register


class OriginFinder(wiring.Component):
    """Holds the first event while it offers the last multiple of `frame_us` at or before it, as the host would choose.

    Time words before that event are dropped. From then on, or once the origin is `given`, words pass straight through.
    """

    def __init__(self, config: Config, lanes: int = 1) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(input_word(lanes))),  # words from the intake
                "o": Out(stream.Signature(input_word(lanes))),  # words for the core
                "origin": Out(stream.Signature(TIME_BITS)),  # offered once, unless it is given
                "given": In(1),  # the origin has been written
                "started": Out(1),  # words now pass straight through
                **setting_ports(config, "frame_us"),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, word = Module(), self.i.payload
        time, remainder = Signal(TIME_BITS, reset_less=True), Signal(len(self.frame_us), reset_less=True)
        steps = Signal(range(TIME_BITS), reset_less=True)
        passes, drops = Signal(name="passes"), Signal(name="drops")  # registers, to keep `i.ready` shallow
        m.d.comb += [
            self.o.payload.eq(word),
            self.o.valid.eq(self.i.valid & passes),
            self.i.ready.eq((self.o.ready & passes) | drops),
            self.origin.payload.eq(time),
        ]
        m.d.sync += [steps.eq(steps + 1), drops.eq(0)]

        with m.FSM():
            with m.State("waiting"):
                m.d.sync += [time.eq(word.t), remainder.eq(0), steps.eq(0)]
                with m.If(self.i.valid & ~drops):
                    with m.If(word.kind == Kind.FLUSH):
                        m.d.sync += passes.eq(~self.i.ready)
                    with m.Elif(self.given):
                        m.next = "started"
                    with m.Elif(word.kind == Kind.EVENT):
                        m.next = "dividing"
                    with m.Else():
                        m.d.sync += drops.eq(1)
            with m.State("dividing"):
                left_over, _ = divide_step(remainder, time[-1], self.frame_us)
                m.d.sync += [remainder.eq(left_over), time.eq(time << 1)]
                with m.If(steps == TIME_BITS - 1):
                    m.next = "rounding"
            with m.State("rounding"):
                m.d.sync += time.eq(word.t - remainder)
                m.next = "offering"
            with m.State("offering"):
                m.d.comb += self.origin.valid.eq(1)
                m.d.sync += steps.eq(0)
                with m.If(self.origin.ready):
                    m.next = "writing"
            with m.State("writing"), m.If(steps == WRITE_CLOCKS):
                m.next = "started"
            with m.State("started"):
                m.d.comb += self.started.eq(1)
                m.d.sync += passes.eq(1)
        return m
