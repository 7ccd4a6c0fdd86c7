"""The paper's refractory layer: a leaky integrate-and-fire neuron per pixel, dead for a while after it fires."""

from amaranth import Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import times
from snn_rpn_hdl.decay import DecayUnit
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.neurons import NeuronBank, Sweeper
from snn_rpn_hdl.registers import pixel_leak_write, setting_ports
from snn_rpn_hdl.stages import delay
from snn_rpn_hdl.stalls import StreamPipeline
from snn_rpn_hdl.tokens import Token, pixel_token
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.tables import pixel_leak_table


class Refractory(wiring.Component):
    """Passes on the events that fire their pixel, and every tick and frame. One item per `interval` of its RAM.

    A pixel stores its potential and the tick of its last input. A potential of all ones means that it fired
    on that tick.
    """

    def __init__(self, config: Config, fabric: Fabric = FAST) -> None:
        self._config, self._fabric = config, fabric
        self._address_stage = fabric.entry.next_if_fast()
        self._pixels = NeuronBank(
            fabric.pixel_ram,
            depth=config.width * config.height,
            value_bits=config.pixel_bits,
            stamp_bits=config.stamp_bits,
            state=data.StructLayout({"dead": 1, "potential": config.pixel_bits}),
            start_stage=self._address_stage.next_if_fast(),
            decay_clocks=DecayUnit.latency(fabric),
        )
        self._output_stage = self._pixels.update_stage.next()
        self.latency = self._output_stage - fabric.entry
        super().__init__(
            {
                "i": In(stream.Signature(pixel_token(config))),  # events, ticks and frames
                "o": Out(stream.Signature(pixel_token(config))),  # spikes, ticks and frames
                "pixel_leak": In(pixel_leak_write(config)),  # rewrites the table of leak by age
                "clearing": Out(1, init=1),  # the sweep after reset is still under way
                **setting_ports(config, "dead_ticks", "pixel_threshold"),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        block, entry = Module(), self._fabric.entry
        pipe = StreamPipeline(block, self.o, skid=self._fabric.fast_clock)
        m = pipe.m
        m.submodules.pixels = pixels = self._pixels
        m.submodules.sweeper = sweeper = Sweeper(pixels)
        wiring.connect(m, sweeper.sweep, pixels.sweep)
        with m.If(sweeper.open):
            m.d.sync += self.clearing.eq(0)

        entering, kind = pipe.take(self.i, sweeper.open), self.i.payload.kind
        token = pipe.data(self.i.payload, entry)
        is_event = pipe.flag(entering & (kind == Token.SPIKE), entry)
        is_time = pipe.flag(entering & (kind != Token.SPIKE), entry)
        pixel = token.at(self._address_stage)
        address = pipe.data(times(pixel.y, self._config.width) + pixel.x, self._address_stage)
        m.d.comb += [
            sweeper.tick.eq(entering & (kind == Token.TICK)),
            pixels.valid.eq(is_event.at(pixels.start_stage)),
            pixels.address.eq(address.at(pixels.start_stage)),
        ]

        self._decay(pipe)
        fires = self._update(m)
        passes = pipe.flag(is_time.at(pixels.update_stage) | (pixels.updating & fires), pixels.update_stage)
        pipe.give(passes.at(self._output_stage), token.at(self._output_stage))
        return block

    def _decay(self, pipe: StreamPipeline) -> None:
        """Works out whether the pixel is still dead, and what its leak has left of its potential."""
        m, pixels = pipe.m, self._pixels
        has_fired = pixels.value.all()
        dead = pipe.data(has_fired & (pixels.age < self.dead_ticks), pixels.read_stage)
        m.d.comb += pixels.fetched.dead.eq(dead.at(pixels.fetched_stage))
        age = pipe.data(pixels.age, pixels.read_stage)
        stored = pipe.data(Mux(has_fired | pixels.at_rest, 0, pixels.value), pixels.read_stage)
        leak = DecayUnit(pipe, "leak", pixel_leak_table(self._config), self.pixel_leak, age)
        potential = leak.weighted_sum((leak.coefficients, stored.at(leak.operand_stage)))
        m.d.comb += pixels.fetched.potential.eq(potential.at(pixels.fetched_stage))

    def _update(self, m: Module) -> Value:
        """Adds the event to its pixel, unless that is dead. Returns whether it fires."""
        pixels, weight = self._pixels, self._config.pixel_weight_code
        # What depends on the settings alone comes from registers, to keep it out of the loop.
        has_dead_time = delay(m, self.dead_ticks != 0)
        reaches_threshold = pixels.present.potential >= delay(m, self.pixel_threshold - weight)

        dead, fires = pixels.present.dead, Signal()
        charged = pixels.present.potential + weight
        m.d.comb += [
            fires.eq(~dead & reaches_threshold),
            pixels.updated.dead.eq(dead | (fires & has_dead_time)),
            pixels.updated.potential.eq(Mux(dead | fires, 0, charged)),
            pixels.new_value.eq(Mux(fires, -1, charged)),
            pixels.write.eq(~dead),  # the dead time runs from the spike, not from the last event
        ]
        return fires
