"""The refractory layer with a bit per pixel: set when the pixel fires, and cleared by a sweep."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import step_around, times
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.forwarding import ForwardingMemory
from snn_rpn_hdl.memories import InterleavedRam
from snn_rpn_hdl.pacing import count_phase
from snn_rpn_hdl.registers import pixel_leak_write, setting_ports
from snn_rpn_hdl.stages import Pipeline, Stage, Staged, delay
from snn_rpn_hdl.tokens import Token, pixel_token
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.geometry import waking_step

QUEUED_VECTORS = 512  # on a large fabric, so that input flows on while spikes are unpacked and neurons are polled


class Waker(wiring.Component):
    """Names the words of each row once in a dead time, a few rows after each tick. After reset it names them all.

    It keeps the layer shut for `settling_clocks` more, if its words are not forwarded.
    """

    def __init__(self, config: Config, words_per_row: int, interval: int, settling_clocks: int = 0) -> None:
        self._config, self._words_per_row, self._interval = config, words_per_row, interval
        self._settling_clocks = settling_clocks
        super().__init__(
            {
                "tick": In(1),  # the layer takes a TICK
                "open": Out(1),  # the layer may take an item
                "wakes": Out(1),  # a word takes the place of an item on this clock
                "row": Out(range(config.height)),  # of that word
                "word": Out(range(words_per_row)),  # its place in the row
                "clearing": Out(1, init=1),  # this is the sweep after reset
                **setting_ports(config, "dead_ticks"),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m, height = Module(), self._config.height
        in_phase, has_dead_time = count_phase(m, self._interval) == 0, delay(m, self.dead_ticks != 0)
        credit = Signal(range(height + 2 ** len(self.dead_ticks)))  # a row costs the dead time; a tick pays the height
        next_row = Signal.like(self.row)
        m.d.comb += next_row.eq(step_around(self.row, waking_step(height), height))
        is_last_row = self.row == height - waking_step(height)

        unsettled = Signal(self._settling_clocks)  # a shift register, whose lowest bit is the last to clear
        m.d.sync += unsettled.eq(Mux(self.wakes, -1, unsettled >> 1))

        with m.FSM(init="waking"):
            with m.State("idle"):
                m.d.comb += self.open.eq(in_phase & ~unsettled[:1].any())
                with m.If(self.tick & has_dead_time):
                    m.next = "paying"
            with m.State("paying"):
                m.d.sync += credit.eq(credit + height)
                m.next = "checking"
            with m.State("checking"):
                m.next = "idle"
                with m.If(credit >= self.dead_ticks):
                    m.d.sync += credit.eq(credit - self.dead_ticks)
                    m.next = "waking"
            with m.State("waking"), m.If(in_phase):
                m.d.comb += self.wakes.eq(1)
                m.d.sync += self.word.eq(self.word + 1)
                with m.If(self.word == self._words_per_row - 1):
                    m.d.sync += [self.word.eq(0), self.row.eq(next_row)]
                    with m.If(~self.clearing):
                        m.next = "checking"
                    with m.Elif(is_last_row):
                        m.d.sync += self.clearing.eq(0)
                        m.next = "idle"
        return m


class BitRefractory(wiring.Component):
    """Passes on the events that fire their pixel, and every tick and frame. One item per `interval` of its RAM.

    A word holds neighbouring pixels of one row, and each row starts a word. An item with as many `lanes` is a
    mask for one word, and a single event is a mask with one bit set.
    """

    def __init__(self, config: Config, fabric: Fabric = FAST, lanes: int = 1) -> None:
        self._config, self._fabric, self._lanes = config, fabric, lanes
        self._words_per_wake = InterleavedRam.WAYS if fabric.large else 1
        self._wakes_per_row = -(-config.width // (fabric.pixels_per_word * self._words_per_wake))
        self._words_per_row = self._wakes_per_row * self._words_per_wake
        self._address_stage = fabric.entry.next_if_fast()
        shape = config.height * self._words_per_row, fabric.pixels_per_word
        ram = InterleavedRam(*shape, fabric.pixel_ram) if fabric.large else fabric.pixel_ram(*shape)
        self._dead = ForwardingMemory(ram, fabric.pixels_per_word, start_stage=self._address_stage.next())
        self._judging_stage = self._dead.update_stage.next() if lanes > 1 else self._dead.update_stage
        self._output_stage = self._judging_stage.next()
        self.latency = self._output_stage - fabric.entry + fabric.outlet_latency
        super().__init__(
            {
                "i": In(stream.Signature(pixel_token(config, lanes))),  # events, ticks and frames
                "o": Out(stream.Signature(pixel_token(config, lanes))),  # spikes, ticks and frames
                "pixel_leak": In(pixel_leak_write(config)),  # ignored, as `pixel_threshold` is: there is no potential
                "clearing": Out(1, init=1),  # the sweep after reset is still under way
                **setting_ports(config, "dead_ticks", "pixel_threshold"),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        block, entry, offered = Module(), self._fabric.entry, self.i.payload
        pipe = self._fabric.pipeline(
            block, self.o, self._output_stage - entry, QUEUED_VECTORS if self._lanes > 1 else 0
        )
        m, wakes_many = pipe.m, self._words_per_wake > 1
        m.submodules.pixels = dead = self._dead
        m.submodules.waker = waker = Waker(
            self._config, self._wakes_per_row, dead.interval, dead.latency if wakes_many else 0
        )
        entering = pipe.take(self.i, waker.open)
        m.d.comb += [
            waker.tick.eq(entering & (offered.kind == Token.TICK)),
            waker.dead_ticks.eq(self.dead_ticks),
            self.clearing.eq(waker.clearing),
        ]

        token, wakes = pipe.data(offered, entry), pipe.flag(waker.wakes, entry)
        is_event = entering & (offered.kind == Token.SPIKE)
        is_time = pipe.flag(entering & (offered.kind != Token.SPIKE), entry)
        bit_in_word = (self._fabric.pixels_per_word - 1).bit_length()
        row = pipe.data(Mux(waker.wakes, waker.row, offered.y), entry).at(self._address_stage)
        woken = times(waker.word, self._words_per_wake)
        word = pipe.data(Mux(waker.wakes, woken, offered.x[bit_in_word:]), entry).at(self._address_stage)
        address = pipe.data(times(row, self._words_per_row) + word, self._address_stage)
        m.d.comb += [
            dead.address.eq(address.at(dead.start_stage)),
            dead.shares.eq(pipe.flag(is_event | waker.wakes, entry).at(dead.start_stage)),
            dead.fetched.eq(dead.stored),
        ]

        update, judging = dead.update_stage, self._judging_stage
        mask, no_dead_time = self._mask(pipe, token, update), delay(m, self.dead_ticks == 0)
        m.d.comb += [
            dead.updated.eq(Mux(wakes.at(update), 0, dead.present | mask)),
            dead.word.eq(dead.updated),
            dead.write.eq(dead.updating),
            dead.write_all.eq(wakes.at(update) & wakes_many),
        ]

        spikes = pipe.data(mask & ~Mux(no_dead_time, 0, dead.present), update).at(judging)
        fires, result = Signal(), Signal(self.o.payload.shape())
        m.d.comb += [
            fires.eq(pipe.flag(dead.updating & ~wakes.at(update), update).at(judging) & spikes.any()),
            result.eq(token.at(judging)),
            result.mask.eq(spikes),
        ]
        passes = pipe.flag(is_time.at(judging) | fires, judging)
        pipe.give(passes.at(self._output_stage), pipe.data(result, judging).at(self._output_stage))
        return block

    def _mask(self, pipe: Pipeline, token: Staged, stage: Stage) -> Value:
        if self._lanes > 1:
            return token.at(stage).mask
        pixels, decoding = self._fabric.pixels_per_word, stage.previous()  # it waits as a number, in fewer registers
        bit = token.at(decoding).x[: (pixels - 1).bit_length()]
        return pipe.data(Cat(bit == n for n in range(pixels)), decoding).at(stage)
