"""Flips the sensor's events, and keeps those in the region and under no mask."""

from functools import reduce
from operator import or_

from amaranth import Const, Module, Mux, Signal, Value, signed
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import count_ones
from snn_rpn_hdl.fabric import FAST, Fabric
from snn_rpn_hdl.registers import register_ports
from snn_rpn_hdl.stages import Pipeline, Staged
from snn_rpn_hdl.stalls import StreamPipeline
from snn_rpn_hdl.tokens import events_of, input_word
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.view import Region
from snn_rpn_model.spec.view_registers import EDGE_BITS, END_SHIFT, mask_count, mask_names, mask_registers
from snn_rpn_model.spec.words import Kind

Span = tuple[Value, Value]  # the first pixel, and the one after the last


class Selector(wiring.Component):
    """Gives pixels from the region's corner. One word a clock. A word that loses all its events becomes a TIME word."""

    def __init__(self, config: Config, fabric: Fabric = FAST, lanes: int = 1) -> None:
        self._view, self._mask_count, self._fabric, self._lanes = config.view, mask_count(config), fabric, lanes
        self._flipping_stage = fabric.entry.next_if_fast()
        self._measuring_stage = self._flipping_stage.next_if_fast()  # from the word to each rectangle's edges
        self._clamping_stage = self._measuring_stage.next_if_fast()
        self._covering_stage = self._clamping_stage.next_if_fast() if lanes > 1 else self._clamping_stage
        self._sieving_stage = self._covering_stage.next_if_fast()
        self._giving_stage = self._sieving_stage.next_if_fast()
        self._output_stage = self._giving_stage.next_if_fast()
        self.latency = self._output_stage - fabric.entry
        masks = register_ports(config, mask_registers(self._mask_count))
        super().__init__(
            {
                "i": In(stream.Signature(input_word(lanes))),  # in the sensor's pixels, at any x
                "o": Out(stream.Signature(input_word(lanes))),  # only an event's x and y count, and no other has a mask
                "events": Out(32),  # counts the events taken
                "dropped": Out(32),  # counts those of them that lay outside the sensor
                "excluded": Out(32),  # and those under a mask or outside the region
                **{name: port.flip() for name, port in masks.items()},
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        block, view, entry = Module(), self._view, self._fabric.entry
        pipe = StreamPipeline(block, self.o, skid=self._fabric.fast_clock)
        sieving, giving, output = self._sieving_stage, self._giving_stage, self._output_stage
        valid, word = pipe.flag(pipe.take(self.i), entry), pipe.data(self.i.payload, entry)

        events, starts_inside, x, y = self._flip(pipe, word)
        in_sensor = self._covered(pipe, x, y, *_spans((0, 0, *view.sensor))).at(sieving)
        in_region = self._covered(pipe, x, y, *_spans(view.region)).at(sieving)
        masks = (self._covered(pipe, x, y, *self._mask(number)).at(sieving) for number in range(self._mask_count))
        masked = reduce(or_, masks, Const(0, self._lanes))
        inside = pipe.data(Mux(starts_inside.at(sieving), events.at(sieving) & in_sensor, 0), sieving)
        seen = pipe.data(inside.at(sieving) & in_region & ~masked, sieving)

        given, (left, top, _, _) = Signal(input_word(self._lanes)), view.region
        column, mask = self._from_column_0(pipe, x, left, seen)
        is_emptied = (word.at(giving).kind == Kind.EVENT) & ~seen.at(giving).any()
        pipe.m.d.comb += [
            given.t.eq(word.at(giving).t),
            given.x.eq(column),
            given.y.eq((y.at(giving) - top)[:EDGE_BITS]),
            given.kind.eq(Mux(is_emptied, Kind.TIME, word.at(giving).kind)),
            given.mask.eq(mask),
        ]
        pipe.give(valid.at(output), pipe.data(given, giving).at(output))

        taken, inside_now = events.at(giving), inside.at(giving)
        counts = (
            (self.events, taken),
            (self.dropped, taken & ~inside_now),
            (self.excluded, inside_now & ~seen.at(giving)),
        )
        self._count(block, valid.at(giving) & pipe.advances, counts)
        return block

    def _flip(self, pipe: StreamPipeline, word: Staged) -> tuple[Staged, Staged, Staged, Staged]:
        """The lanes with an event, whether the word starts inside the sensor, and if so the place of lane 0.

        Flipped, a word that overhangs the right border starts left of column 0.
        """
        view, stage = self._view, self._flipping_stage
        (width, height), raw = view.sensor, word.at(stage)
        events = Mux(raw.kind == Kind.EVENT, events_of(raw), 0)
        raw_x, raw_y = raw.x[: (width - 1).bit_length()], raw.y[: (height - 1).bit_length()]
        x, y = Signal(range(-self._lanes, width)), Signal(range(height))
        pipe.m.d.comb += [
            x.eq(width - self._lanes - raw_x if view.flip_x else raw_x),
            y.eq(height - 1 - raw_y if view.flip_y else raw_y),
        ]
        starts_inside = (raw.x < width) & (raw.y < height)
        flipped = events[::-1] if view.flip_x else events
        return pipe.data(flipped, stage), pipe.data(starts_inside, stage), pipe.data(x, stage), pipe.data(y, stage)

    def _mask(self, number: int) -> list[Span]:
        spans = (getattr(self, name) for name in mask_names(number))
        return [(span[:EDGE_BITS], span[END_SHIFT:]) for span in spans]

    def _covered(self, pipe: StreamPipeline, x: Staged, y: Staged, columns: Span, rows: Span) -> Staged:
        """A bit for each lane that lies in the rectangle."""
        measuring, clamping, covering = self._measuring_stage, self._clamping_stage, self._covering_stage
        from_top, past_bottom = (pipe.data(y.at(measuring) >= edge, measuring).at(clamping) for edge in rows)
        start, stop = (
            self._lanes_before(pipe.data(edge - x.at(measuring), measuring).at(clamping)) for edge in columns
        )
        first = pipe.data(start, clamping).at(covering)
        end = pipe.data(Mux(from_top & ~past_bottom, stop, 0), clamping).at(covering)
        return pipe.data(self._below(end) & ~self._below(first), covering)

    def _lanes_before(self, distance: Value) -> Value:
        """A signed distance, cut to the range from 0 to the number of lanes, which is a power of two."""
        bits = self._lanes.bit_length() - 1
        return Mux(distance[-1], 0, Mux(distance[bits:].any(), self._lanes, distance[:bits]))

    def _below(self, count: Value) -> Value:
        """That many ones, from bit 0 up."""
        return ~(Const(-1, self._lanes) << count)[: self._lanes]

    def _from_column_0(self, pipe: StreamPipeline, x: Staged, left: int, seen: Staged) -> tuple[Value, Value]:
        """The column in the region and the mask, for the giving stage. Lanes left of the region are shifted out."""
        sieving, giving = self._sieving_stage, self._giving_stage
        column = Signal(signed(EDGE_BITS + 2))
        pipe.m.d.comb += column.eq(x.at(sieving) - left)
        ahead, mask = pipe.data(column, sieving).at(giving), seen.at(giving)
        if self._lanes == 1 or not (left or self._view.flip_x):
            return ahead[:EDGE_BITS], mask
        lacking = (left - x.at(sieving))[: self._lanes.bit_length() - 1]
        shift = pipe.data(Mux(column[-1], lacking, 0), sieving).at(giving)
        return Mux(ahead[-1], 0, ahead[:EDGE_BITS]), mask >> shift

    def _count(self, block: Module, moves: Value, counts: tuple[tuple[Signal, Value], ...]) -> None:
        """Goes on during a stall, so that the counters are final soon after the input has passed."""
        block.submodules.counters = m = Module()
        pipe, stage = Pipeline(m), self._fabric.entry
        counting, has_moved = stage.next_if_fast(), pipe.flag(moves, stage)
        for counter, bits in counts:
            count = count_ones(pipe, pipe.data(bits, stage).at(counting), counting)
            with m.If(has_moved.at(count.stage)):
                m.d.sync += counter.eq(counter + count.at(count.stage))


def _spans(region: Region) -> list[Span]:
    return [
        (Const(first, EDGE_BITS), Const(first + length, EDGE_BITS)) for first, length in (region[::2], region[1::2])
    ]
