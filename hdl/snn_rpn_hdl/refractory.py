"""The refractory layer: a leaky integrate-and-fire neuron per pixel, dead for a while after it fires."""

from typing import Any

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import multiply, round_product, times
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.memories import table_lookup
from snn_rpn_hdl.neurons import NeuronBank, Sweeper
from snn_rpn_hdl.pipeline import Pipeline, delay, delay_flag
from snn_rpn_hdl.registers import pixel_leak_write, setting_ports
from snn_rpn_hdl.tokens import Token, pixel_token
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.tables import pixel_leak_table


class Refractory(wiring.Component):
    """Passes on the events that fire their pixel, and every tick and frame. One item per `interval` of its RAM.

    A pixel stores its potential and the tick of its last input. A potential of all ones means that it fired
    on that tick; so, with no potential bits, it always did.
    """

    def __init__(self, config: Config, fabric: Fabric = FAST) -> None:
        self._config, self._fabric = config, fabric
        super().__init__(
            {
                "i": In(stream.Signature(pixel_token(config))),
                "o": Out(stream.Signature(pixel_token(config))),
                "pixel_leak": In(pixel_leak_write(config)),
                "clearing": Out(1, init=1),
                **setting_ports(config, "dead_ticks", "pixel_threshold"),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        block, config, token = Module(), self._config, self.i.payload
        spare = self._fabric.spare
        pipe = Pipeline(block, self.o, skid=spare)
        m, depth, bits = pipe.m, config.width * config.height, config.pixel_bits
        state = data.StructLayout({"dead": 1, "potential": bits})
        address_clocks = 2 * spare
        settle_clocks = spare + (3 if bits else 0)  # the table, its register, the product
        pixels = NeuronBank(self._fabric.pixel_ram, depth, bits, config.stamp_bits, state, settle_clocks, spare)
        m.submodules.pixels = pixels
        m.submodules.sweeper = sweeper = Sweeper(
            depth, config.stamp_bits, address_clocks, pixels.drain_clocks, pixels.interval
        )
        wiring.connect(m, sweeper.sweep, pixels.sweep)
        with m.If(sweeper.open):
            m.d.sync += self.clearing.eq(0)

        entering = pipe.take(self.i, sweeper.open)
        entered = delay(m, token, spare)
        m.d.comb += [
            sweeper.tick.eq(entering & (token.kind == Token.TICK)),
            pixels.valid.eq(delay_flag(m, entering & (token.kind == Token.SPIKE), address_clocks)),
            pixels.address.eq(delay(m, times(entered.y, config.width) + entered.x, spare)),
        ]

        has_fired = pixels.value.all()
        m.d.comb += pixels.settled.dead.eq(delay(m, has_fired & (pixels.age < self.dead_ticks), settle_clocks))
        reaches_threshold: Value = Const(1)
        if bits:
            leak = table_lookup(block, "leak", pixel_leak_table(config), self.pixel_leak, pixels.age, pipe.advances)
            potential = delay(m, Mux(has_fired | pixels.age[-1], 0, pixels.value), 2)
            m.d.comb += pixels.settled.potential.eq(
                delay(m, round_product(multiply(m, delay(m, leak), potential)), spare)
            )
            # The event's weight is taken off the threshold beforehand, to keep the add out of the loop.
            reaches_threshold = pixels.present.potential >= delay(m, self.pixel_threshold - config.pixel_weight_code)

        dead, fires = pixels.present.dead, Signal()
        charged = pixels.present.potential + config.pixel_weight_code
        m.d.comb += [
            fires.eq(~dead & reaches_threshold),
            pixels.updated.dead.eq(dead | (fires & delay(m, self.dead_ticks != 0))),
            pixels.updated.potential.eq(Mux(dead | fires, 0, charged)),
            pixels.new_value.eq(Mux(fires, -1, charged)),
            pixels.write.eq(~dead),  # the dead time runs from the spike, not from the last event
        ]

        latency = address_clocks + pixels.update_stage
        passes = delay_flag(m, entering & (token.kind != Token.SPIKE), latency)
        pipe.give(delay_flag(m, passes | (pixels.updating & fires)), delay(m, entered, latency + 1 - spare))
        return block
