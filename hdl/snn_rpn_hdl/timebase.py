"""Timestamps become tick and frame tokens, and events outside the sensor are dropped."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import count_ones, divide_step
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.registers import setting_ports
from snn_rpn_hdl.stages import Pipeline, Stage, delay
from snn_rpn_hdl.stalls import StreamPipeline
from snn_rpn_hdl.tokens import Token, events_of, input_word, pixel_token
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.words import INPUT_FIELDS, OUTPUT_BITS, Kind

TIME_BITS = INPUT_FIELDS["t"]


class Timebase(wiring.Component):
    """One word a clock, aligned if it has several lanes. A stamp up to 2**31 µs in the past counts as now.

    Each FRAME token is followed by that frame's number on `frames`; no input is taken until the number has gone.
    A gap closes only the frame that was open, and gives only as many ticks as bring every neuron to rest.
    """

    def __init__(self, config: Config, fabric: Fabric = FAST, lanes: int = 1) -> None:
        self._config, self._fabric, self._lanes = config, fabric, lanes
        incoming_stage = fabric.entry.next()  # compares the stamp with the tick and the frame's end
        self._head_stage = incoming_stage.next()  # holds the item until both have caught up with it
        self._output_stage = self._head_stage.next_if_fast()
        self.latency = self._output_stage - fabric.entry  # of an event in the present tick and frame
        super().__init__(
            {
                "i": In(stream.Signature(input_word(lanes))),  # the core's input
                "o": Out(stream.Signature(pixel_token(config, lanes))),  # events, ticks and frames
                "frames": Out(stream.Signature(OUTPUT_BITS)),  # the number of each frame that ends
                "events": Out(32),  # counts the events taken
                "dropped": Out(32),  # counts those of them that lay outside the sensor
                **setting_ports(config, "origin_us", "frame_us"),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        block, config, word = Module(), self._config, self.i.payload
        pipe = StreamPipeline(block, self.o, skid=self._fabric.fast_clock)
        m = pipe.m

        item = data.StructLayout({"t": TIME_BITS, "x": range(config.width), "y": range(config.height), "flush": 1})
        incoming, head = Signal(item, reset_less=True), Signal(item, reset_less=True)
        incoming_valid, head_spikes = Signal(), Signal()
        incoming_event, incoming_inside, head_mask = Signal(self._lanes), Signal(self._lanes), Signal(self._lanes)
        tick_due, frame_due = Signal(), Signal()
        tick, frame_end = Signal(TIME_BITS - config.tick_shift), Signal(TIME_BITS, reset_less=True)
        flowing = ~tick_due & ~frame_due
        entering = pipe.take(self.i, flowing)
        with m.If(flowing):
            m.d.sync += [
                incoming.t.eq(word.t - self.origin_us),
                incoming.x.eq(word.x),
                incoming.y.eq(word.y),
                incoming.flush.eq(word.kind == Kind.FLUSH),
                incoming_valid.eq(entering),
                incoming_event.eq(Mux(entering & (word.kind == Kind.EVENT), events_of(word), 0)),
                incoming_inside.eq(Mux(word.y < config.height, self._columns_inside(word.x), 0)),
                head.eq(incoming),
                head_mask.eq(incoming_event & incoming_inside),
                head_spikes.eq((incoming_event & incoming_inside).any()),
                tick_due.eq(incoming_valid & ~incoming.flush & (tick - incoming.t[config.tick_shift :])[len(tick) - 1]),
                frame_due.eq(incoming_valid & (incoming.flush | ~(incoming.t - frame_end)[TIME_BITS - 1])),
            ]
        self._count(block, pipe.advances & flowing, incoming_event, incoming_event & ~incoming_inside)

        spikes = flowing & head_spikes
        ticks = self._catch_up_ticks(m, tick_due, tick, head.t[config.tick_shift :], spikes, wait=frame_due)
        closes = self._catch_up_frames(pipe, frame_due, frame_end, head, incoming_valid)
        token = Signal(pixel_token(config, self._lanes))
        kind = Mux(closes, Token.FRAME, Mux(ticks, Token.TICK, Token.SPIKE))
        m.d.comb += [
            token.kind.eq(kind),
            token.x.eq(head.x),
            token.y.eq(head.y),
            token.mask.eq(Mux(spikes, head_mask, 0)),
        ]
        gives = pipe.flag(spikes | ticks | closes, self._head_stage)
        pipe.give(gives.at(self._output_stage), pipe.data(token, self._head_stage).at(self._output_stage))
        return block

    def _columns_inside(self, x: Value) -> Value:
        """A bit for each lane. As x is aligned, they share two comparisons."""
        lanes, number = self._lanes, x[self._lanes.bit_length() - 1 :]
        return Cat(number < -(-(self._config.width - lane) // lanes) for lane in range(lanes))

    def _count(self, block: Module, moves: Value, events: Value, dropped: Value) -> None:
        block.submodules.counters = m = Module()
        pipe, counting = Pipeline(m), Stage().next()
        counts = pipe.flag(moves, Stage())
        for counter, bits in ((self.events, events), (self.dropped, dropped)):
            if self._lanes == 1:
                with m.If(pipe.flag(moves & bits, Stage()).at(counting)):
                    m.d.sync += counter.eq(counter + 1)
                continue
            count = count_ones(pipe, pipe.data(bits, Stage()).at(counting), counting)
            with m.If(counts.at(count.stage)):
                m.d.sync += counter.eq(counter + count.at(count.stage))

    def _catch_up_ticks(
        self, m: Module, due: Signal, tick: Signal, target: Value, spikes: Value, wait: Signal
    ) -> Signal:
        """Steps `tick` to `target`. Returns when to send a TICK."""
        sends = Signal()
        # Lateral excitation lands a tick after the last spike, so rest comes one tick later too.
        ticks_to_rest = Signal(range(self._config.horizon_ticks + 2))
        arrived = delay(m, (tick == target) | (ticks_to_rest == 0))
        with m.If(spikes):
            m.d.sync += ticks_to_rest.eq(self._config.horizon_ticks + 1)
        with m.FSM(name="ticks"):
            with m.State("compare"), m.If(due & ~wait):
                m.next = "decide"
            with m.State("decide"):
                m.next = "compare"
                with m.If(arrived):
                    m.d.sync += [tick.eq(target), due.eq(0)]
                with m.Else():
                    m.d.sync += [tick.eq(tick + 1), ticks_to_rest.eq(ticks_to_rest - 1)]
                    m.d.comb += sends.eq(1)
        return sends

    def _catch_up_frames(
        self, pipe: StreamPipeline, due: Signal, frame_end: Signal, head: data.View, started: Signal
    ) -> Signal:
        """Closes the open frame and finds the one that holds `head`. Returns when to send a FRAME."""
        m, block = pipe.m, pipe.block
        sends, offering = Signal(), Signal()
        frame = Signal(OUTPUT_BITS, init=1)
        lag = Signal(TIME_BITS, reset_less=True)  # long division shifts its quotient in
        remainder = Signal(len(self.frame_us), reset_less=True)
        steps = Signal(range(TIME_BITS), reset_less=True)
        block.d.comb += [self.frames.valid.eq(offering), self.frames.payload.eq(frame)]

        with m.FSM(name="frames"):
            with m.State("unstarted"):
                with m.If(started):
                    m.next = "open"
                m.d.sync += frame_end.eq(self.frame_us)
            with m.State("open"), m.If(due):
                m.next = "close"
            with m.State("close"):
                m.d.comb += sends.eq(1)
                m.next = "wait"
            with m.State("wait"), m.If(~offering):
                m.next = "step"
            with m.State("step"):
                m.d.sync += [frame.eq(frame + 1), frame_end.eq(frame_end + self.frame_us)]
                m.next = "measure"
            with m.State("measure"):
                m.d.sync += [lag.eq(head.t - frame_end), remainder.eq(0), steps.eq(0)]
                m.next = "decide"
            with m.State("decide"):
                m.next = "divide"
                with m.If(lag[-1] | head.flush):
                    m.d.sync += due.eq(0)
                    m.next = "open"
            with m.State("divide"):
                left_over, quotient_bit = divide_step(remainder, lag[-1], self.frame_us)
                m.d.sync += [remainder.eq(left_over), lag.eq(Cat(quotient_bit, lag))]
                m.d.sync += steps.eq(steps + 1)
                with m.If(steps == TIME_BITS - 1):
                    m.next = "skip"
            with m.State("skip"):
                m.d.sync += [frame.eq(frame + lag), frame_end.eq(head.t - remainder)]
                m.next = "step"

        with block.If(sends & pipe.advances):
            block.d.sync += offering.eq(1)
        with block.Elif(self.frames.ready):
            block.d.sync += offering.eq(0)
        return sends
