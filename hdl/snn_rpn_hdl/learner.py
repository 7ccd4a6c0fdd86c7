"""Learns the background from the neurons that the poll visits: the sensor's median, and each neuron's habit."""

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.build import Platform
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_hdl.arithmetic import saturate, subtract_or_zero
from snn_rpn_hdl.registers import setting_ports
from snn_rpn_hdl.stages import Pipeline, Stage, Staged, delay_flag
from snn_rpn_model.spec.alarms import ALARM_BITS, least_saturated_visits
from snn_rpn_model.spec.background import LEVEL_BITS, MISS_COST, STREAK_BITS, THRESHOLD_BITS, poll
from snn_rpn_model.spec.config import Config

HABIT = data.StructLayout(
    {
        "level": LEVEL_BITS,  # usual for this neuron
        "streak": STREAK_BITS,  # rises while the neuron is steadily busier than the rest
        "settled": 1,  # the streak has been full since it was last empty, so `level` is background
    }
)


def background_of(habit: data.View, median: Value) -> Value:
    return Mux(habit.settled & (habit.level > median), habit.level, median)


class Learner(wiring.Component):
    """A visit a clock. No neuron may be visited twice before `learnt`."""

    def __init__(self, config: Config, start_stage: Stage) -> None:
        self._config, self.start_stage = config, start_stage
        self._comparing = start_stage.next()
        self._judging = self._comparing.next_if_fast()
        self._counting = self._judging.next()
        self.output_stage = self._counting.next_if_fast()
        self.latency = self.output_stage - start_stage
        super().__init__(
            {
                # In `start_stage`:
                "valid": In(1),  # a neuron is visited
                "last": In(1),  # it is the last of its tick
                "seen": In(LEVEL_BITS),  # its level now
                "habit": In(HABIT),  # what it has learnt so far
                "threshold": In(THRESHOLD_BITS),  # the level that fires it, which is above its background
                # In `output_stage`:
                "new_habit": Out(HABIT),  # to be stored
                "learnt": Out(1),  # this is the tick's last visit
                # At any time:
                "median": Out(LEVEL_BITS),  # as of the last `learnt`
                "frame_ends": In(1),  # the layer takes a FRAME
                "saturated_frames": Out(ALARM_BITS),  # counts those in which a tick's visits found too many saturated
                **setting_ports(config, "learning_visits", "saturation_level"),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        pipe, start = Pipeline(m), self.start_stage
        valid, seen = pipe.flag(self.valid, start), pipe.data(self.seen, start)
        background = Signal(LEVEL_BITS)
        m.d.comb += background.eq(background_of(self.habit, self.median))
        margin = pipe.data((self.threshold - background)[:THRESHOLD_BITS], start)
        m.d.comb += self.learnt.eq(pipe.flag(self.last, start).at(self.output_stage))
        self._follow_median(m, *(value.at(self._comparing) for value in (valid, seen, margin)))
        self._learn(m, pipe, seen, margin)
        is_saturated = pipe.flag(self.valid & (background >= self.saturation_level), start)
        self._count_saturation(m, is_saturated.at(self._comparing))
        return m

    def _follow_median(self, m: Module, valid: Value, seen: Value, margin: Value) -> None:
        """Equal steps up and down come to rest where half of the neurons lie on each side."""
        fraction_bits = poll(self._config).median_fraction_bits
        estimate, is_above = Signal(LEVEL_BITS + fraction_bits), Signal()
        m.d.comb += is_above.eq(seen > estimate[fraction_bits:])
        raised, lowered = saturate(estimate + margin, len(estimate)), subtract_or_zero(estimate, margin)
        with m.If(valid):
            m.d.sync += estimate.eq(Mux(is_above, raised, lowered))
        with m.If(self.learnt):
            m.d.sync += self.median.eq(estimate[fraction_bits:])

    def _learn(self, m: Module, pipe: Pipeline, seen: Staged, margin: Staged) -> None:
        start, comparing, judging, counting = self.start_stage, self._comparing, self._judging, self._counting
        habit = pipe.data(self.habit, start)
        change = pipe.data(self.seen - self.habit.level, start)
        over_median = pipe.data(self.seen - self.median, start)
        usual_excess = pipe.data(subtract_or_zero(self.habit.level, self.median), start)

        busy = pipe.data(over_median.at(comparing) > margin.at(comparing)[4:], comparing)
        brighter = pipe.data(change.at(comparing) > margin.at(comparing), comparing)
        has_dimmed = pipe.data(seen.at(comparing) < habit.at(comparing).level[1:], comparing)
        room, excess = margin.at(comparing), usual_excess.at(comparing)
        is_strong = pipe.data(excess > room, comparing)
        tolerance = pipe.data((room - room[2:] + excess)[1 : THRESHOLD_BITS + 1], comparing)
        distance = pipe.data(abs(change.at(comparing))[:LEVEL_BITS], comparing)

        old, gain, step = habit.at(judging), Signal(range(-MISS_COST, 2)), Signal(signed(LEVEL_BITS + 1))
        swings, direction = Signal(), Mux(change.at(judging) < 0, -1, change.at(judging) != 0)
        m.d.comb += swings.eq(is_strong.at(judging) & (distance.at(judging) > tolerance.at(judging)))
        with m.If(old.settled):
            m.d.comb += gain.eq(Mux(busy.at(judging), Mux(brighter.at(judging), -1, 1), -MISS_COST))
        with m.Else():
            m.d.comb += gain.eq(Mux(swings, -MISS_COST, Mux(busy.at(judging), 1, -1)))
        m.d.comb += step.eq(Mux(old.settled & ~has_dimmed.at(judging), direction, change.at(judging) >> 2))

        level = pipe.data((old.level + step)[:LEVEL_BITS], judging)
        streak = habit.at(counting).streak + pipe.data(gain, judging).at(counting)
        streak = pipe.data(Mux(streak < 0, 0, streak)[: STREAK_BITS + 1], counting).at(self.output_stage)
        is_full, new = Signal(), self.new_habit
        m.d.comb += [
            is_full.eq(streak >= self.learning_visits),
            new.level.eq(level.at(self.output_stage)),
            new.streak.eq(Mux(is_full, self.learning_visits, streak)),
            new.settled.eq(Mux(is_full, self.learning_visits != 0, habit.at(self.output_stage).settled & streak.any())),
        ]

    def _count_saturation(self, m: Module, is_saturated: Value) -> None:
        enough = least_saturated_visits(self._config)
        visits, saturated = Signal(range(enough + 1)), Signal()
        with m.If(self.learnt):
            m.d.sync += [visits.eq(0), saturated.eq(saturated | (visits == enough))]
        with m.Elif(is_saturated & (visits != enough)):
            m.d.sync += visits.eq(visits + 1)
        with m.If(delay_flag(m, self.frame_ends)):
            m.d.sync += saturated.eq(0)
            with m.If(saturated):
                m.d.sync += self.saturated_frames.eq(self.saturated_frames + 1)
