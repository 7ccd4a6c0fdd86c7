"""The named corner cases. Each gives conditions on a block's signals, which must all have occurred in one build."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, Mux, ResetSignal, Signal, Value

from snn_rpn_hdl.bit_refractory import BitRefractory, Waker
from snn_rpn_hdl.convolution import Convolution
from snn_rpn_hdl.fired_map import FiredMap
from snn_rpn_hdl.forwarding import ForwardingMemory
from snn_rpn_hdl.lateral import Lateral
from snn_rpn_hdl.learner import HABIT, Learner, background_of
from snn_rpn_hdl.neurons import NeuronBank, Sweeper
from snn_rpn_hdl.poll import Poll
from snn_rpn_hdl.proposals import ProposalBuffer
from snn_rpn_hdl.record_writer import RecordWriter
from snn_rpn_hdl.refractory import Refractory
from snn_rpn_hdl.restlessness import Restlessness
from snn_rpn_hdl.timebase import TIME_BITS, Timebase
from snn_rpn_hdl.tokens import Token, events_of
from snn_rpn_hdl.view.binner import Binner
from snn_rpn_hdl.view.selector import Selector
from snn_rpn_hdl.windows import WindowIndex
from snn_rpn_model.spec.alarms import least_saturated_visits, stretches
from snn_rpn_model.spec.background import MAX_LEVEL, MISS_COST
from snn_rpn_model.spec.words import MAX_STEP_US, Kind
from snn_rpn_sim.coverage.probe import Probe

Cases = Callable[[Probe, Any], list[Value]]
CORNERS: dict[str, tuple[type, Cases]] = {}


def _corner(*kinds: type) -> Callable[[Cases], Cases]:
    def register(cases: Cases) -> Cases:
        for kind in kinds:
            CORNERS[f"{kind.__name__}: {cases.__name__.replace('_', ' ')}"] = (kind, cases)
        return cases

    return register


def _moves(stream: Any) -> Value:
    return stream.valid & stream.ready


def _takes(block: Timebase, kind: Kind = Kind.EVENT) -> Value:
    return _moves(block.i) & (block.i.payload.kind == kind)


def _since_origin(block: Timebase) -> Value:
    return (block.i.payload.t - block.origin_us)[:TIME_BITS]


def _step(p: Probe, block: Timebase) -> Value:
    """From the last stamp to this one."""
    stamped = _moves(block.i) & (block.i.payload.kind != Kind.FLUSH)
    return (_since_origin(block) - p.last(_since_origin(block), stamped))[:TIME_BITS].as_signed()


@_corner(Timebase)
def timestamp_wraps(p: Probe, block: Timebase) -> list[Value]:
    """On the wire, and counted from the origin."""
    times = (block.i.payload.t, _since_origin(block))
    return [_takes(block) & (_step(p, block) > 0) & (t < p.last(t, _takes(block))) & ~t[-1] for t in times]


@_corner(Timebase)
def stamp_from_an_earlier_tick(p: Probe, block: Timebase) -> list[Value]:
    return [_takes(block) & (_step(p, block) < -p.config.tick_us)]


@_corner(Timebase)
def stamp_on_each_side_of_a_frame_edge(p: Probe, block: Timebase) -> list[Value]:
    time, phase = _since_origin(block), _since_origin(block) % block.frame_us
    return [_takes(block) & (time != 0) & ~time[-1] & (phase == edge) for edge in (0, block.frame_us - 1)]


@_corner(Timebase)
def time_word_and_flush(p: Probe, block: Timebase) -> list[Value]:
    flushed = p.last(_takes(block, Kind.FLUSH), _moves(block.i))
    return [_takes(block, Kind.TIME), _takes(block) & flushed]


@_corner(Timebase)
def silence_that_skips_frames(p: Probe, block: Timebase) -> list[Value]:
    number = block.frames.payload
    return [_moves(block.frames) & (number > p.last(number, _moves(block.frames)) + 1)]


@_corner(Timebase)
def silence_that_brings_all_to_rest(p: Probe, block: Timebase) -> list[Value]:
    kind, ticks = block.o.payload.kind, Signal(p.config.stamp_bits)
    with p.m.If(_moves(block.o)):
        p.m.d.sync += ticks.eq(Mux(kind == Token.SPIKE, 0, ticks + (kind == Token.TICK)))
    return [ticks > p.config.horizon_ticks]


@_corner(Timebase)
def silence_of_over_a_quarter_of_the_stamp_range(p: Probe, block: Timebase) -> list[Value]:
    return [_takes(block) & (_step(p, block) > MAX_STEP_US)]


@_corner(Timebase)
def event_just_outside_each_border(p: Probe, block: Timebase) -> list[Value]:
    word = block.i.payload
    return [_takes(block) & (word.x == p.config.width), _takes(block) & (word.y == p.config.height)]


@_corner(Refractory, BitRefractory)
def spike_in_each_corner(p: Probe, block: Any) -> list[Value]:
    token, right, bottom = block.o.payload, p.config.width - 1, p.config.height - 1
    spikes = _moves(block.o) & (token.kind == Token.SPIKE)
    return [spikes & (token.x == x) & (token.y == y) for x in (0, right) for y in (0, bottom)]


def _updates(p: Probe, block: Any) -> tuple[NeuronBank, Value]:
    bank = p.find(NeuronBank)
    return bank, bank.updating & p.advances(block)


def _at_update(p: Probe, block: Any, value: Value) -> Value:
    """Brings a bank's `value` or `age` to the clock of its update."""
    bank = p.find(NeuronBank)
    return p.last(value, p.advances(block), bank.update_stage - bank.read_stage)


@_corner(BitRefractory)
def dead_time_of_no_tick_of_one_and_of_the_horizon(p: Probe, block: BitRefractory) -> list[Value]:
    return [p.find(Waker).tick & (block.dead_ticks == ticks) for ticks in (0, 1, p.config.horizon_ticks)]


@_corner(BitRefractory)
def tick_that_wakes_no_row_one_and_all(p: Probe, block: BitRefractory) -> list[Value]:
    waker, rows = p.find(Waker), Signal(range(p.config.height + 1))
    with p.m.If(p.advances(block) & ~waker.clearing):
        p.m.d.sync += rows.eq(Mux(waker.tick, 0, rows + (waker.wakes & (waker.word == 0))))
    ticks_again = waker.tick & p.last(1, waker.tick & p.advances(block)) & (block.dead_ticks != 0)
    return [ticks_again & (rows == count) for count in (0, 1, p.config.height)]


@_corner(BitRefractory)
def event_in_the_word_that_woke_last(p: Probe, block: BitRefractory) -> list[Value]:
    """As the first item after the sweep."""
    waker, memory = p.find(Waker), p.find(ForwardingMemory)
    updates = memory.updating & p.advances(block)
    cleared_it = p.last(memory.updated == 0, updates) & (
        p.last(memory.update_address, updates) == memory.update_address
    )
    return [updates & cleared_it & memory.updated.any() & ~waker.clearing]


@_corner(BitRefractory)
def stall_and_reset_in_a_waking(p: Probe, block: BitRefractory) -> list[Value]:
    waker = p.find(Waker)
    return [waker.wakes & ~waker.clearing & upset for upset in (~p.advances(block), ResetSignal())]


@_corner(Refractory)
def event_on_the_last_dead_tick_and_the_next(p: Probe, block: Refractory) -> list[Value]:
    bank, updates = _updates(p, block)
    age, had_fired = _at_update(p, block, bank.age), _at_update(p, block, bank.value.all())
    return [updates & had_fired & (block.dead_ticks > 1) & (age + step == block.dead_ticks) for step in (1, 0)]


@_corner(Refractory)
def pixel_fires_on_leaked_charge(p: Probe, block: Refractory) -> list[Value]:
    bank, updates = _updates(p, block)
    leaked = (_at_update(p, block, bank.age) != 0) & (bank.present.potential != 0)
    return [updates & leaked & bank.write & bank.new_value.all()]


@_corner(Refractory, Convolution)
def input_on_each_side_of_the_horizon(p: Probe, block: Any) -> list[Value]:
    bank, updates = _updates(p, block)
    age, stirred = _at_update(p, block, bank.age), _at_update(p, block, bank.value.any())
    return [updates & stirred & (age == p.config.horizon_ticks - step) for step in (1, 0)]


@_corner(Refractory, Convolution)
def short_stamp_wraps(p: Probe, block: Any) -> list[Value]:
    """Between a neuron's last update and this one."""
    bank, updates = _updates(p, block)
    age = _at_update(p, block, bank.age)
    return [updates & ~age[-1] & (age > bank.sweep.now)]


@_corner(Refractory, Convolution)
def sweep_expires_a_stamp(p: Probe, block: Any) -> list[Value]:
    bank = p.find(NeuronBank)
    return [p.find(ForwardingMemory).write & ~bank.updating & (bank.sweep.now > p.config.horizon_ticks)]


@_corner(Refractory, Convolution)
def stall_between_a_tick_and_its_sweep(p: Probe, block: Any) -> list[Value]:
    sweeper = p.find(Sweeper)
    ticked = p.last(sweeper.tick, p.advances(block) & (sweeper.tick | sweeper.sweep.visits))
    return [ticked & ~sweeper.sweep.visits & ~p.advances(block)]


@_corner(Refractory)
def stall_in_a_sweep(p: Probe, block: Any) -> list[Value]:
    """Convolution is empty before it sweeps, so nothing can stall it then."""
    sweep = p.find(Sweeper).sweep
    return [sweep.visits & ~sweep.clears & ~p.advances(block)]


@_corner(Refractory, Convolution)
def reset_in_a_sweep(p: Probe, block: Any) -> list[Value]:
    sweep = p.find(Sweeper).sweep
    return [sweep.visits & ~sweep.clears & ResetSignal()]


@_corner(Refractory, BitRefractory, Convolution, ProposalBuffer)
def same_address_at_each_distance(p: Probe, block: Any) -> list[Value]:
    """Each that is forwarded, and the first that is not, with no nearer repeat."""
    if (memory := p.find(ForwardingMemory)) is None:
        return []
    item = earlier = Cat(memory.shares, memory.address)
    same = []
    for _ in range(memory.latency // memory.interval + 1):
        earlier = p.last(earlier, p.advances(block), memory.interval)
        same.append(earlier == item)
    return [memory.shares & p.advances(block) & hit & ~Cat(same[:n]).any() for n, hit in enumerate(same)]


@_corner(Timebase, Refractory, BitRefractory, Convolution, ProposalBuffer)
def reset_in_mid_stream(p: Probe, block: Any) -> list[Value]:
    return [ResetSignal() & p.last(_moves(block.i), 1)]


@_corner(Timebase, Refractory, BitRefractory, Convolution, ProposalBuffer, RecordWriter)
def reset_in_mid_stall(p: Probe, block: Any) -> list[Value]:
    return [ResetSignal() & p.last(block.o.valid & ~block.o.ready, 1)]


@_corner(WindowIndex)
def spike_in_one_two_and_four_windows(p: Probe, block: WindowIndex) -> list[Value]:
    token = block.o.payload
    overlaps = Cat(token.x.in_previous, token.y.in_previous)
    return [_moves(block.o) & (token.kind == Token.SPIKE) & (overlaps == n) for n in range(4)]


@_corner(Convolution)
def every_engine_fires_at_once(p: Probe, block: Convolution) -> list[Value]:
    return [_moves(block.o) & Cat(mark.fired for mark in block.o.payload.marks).all()] * (p.config.engines == 4)


@_corner(Convolution)
def potential_on_each_side_of_the_threshold(p: Probe, block: Convolution) -> list[Value]:
    bank, updates = _updates(p, block)
    return [updates & (bank.present.potential + step == block.threshold) for step in (1, 0)] * (not p.config.adapts)


@_corner(Convolution)
def current_saturates(p: Probe, block: Convolution) -> list[Value]:
    bank, updates = _updates(p, block)
    return [updates & bank.updated.current.all() & (bank.present.current + block.weight > p.config.state_max)]


@_corner(Convolution)
def potential_saturates(p: Probe, block: Convolution) -> list[Value]:
    bank, updates = _updates(p, block)
    return [updates & bank.present.potential.all()]


@_corner(Convolution)
def lateral_input_saturates(p: Probe, block: Convolution) -> list[Value]:
    lateral = p.find(Lateral)
    return [lateral.valid & (lateral.neighbours * block.lateral_weight > p.config.state_max)] if lateral else []


@_corner(Convolution)
def poll_after_a_lateral_pass(p: Probe, block: Convolution) -> list[Value]:
    poll, lateral = p.find(Poll), p.find(Lateral)
    return [poll.visit.valid & p.last(lateral.valid, lateral.valid | poll.tick)] if poll and lateral else []


@_corner(Convolution)
def reset_in_a_poll(p: Probe, block: Convolution) -> list[Value]:
    """Nothing can stall a poll, as a proof shows, but an item can wait for one."""
    poll = p.find(Poll)
    return [poll.visit.valid & p.last(block.i.valid, 1) & ResetSignal()] if poll else []


@_corner(Convolution)
def lamp_settles_dims_and_goes(p: Probe, block: Convolution) -> list[Value]:
    if (learner := p.find(Learner)) is None:
        return []
    settled = learner.valid & learner.habit.settled & (learner.habit.level > learner.median)
    return [settled & (learner.seen < learner.habit.level[1:]), *habit_settles_and_unsettles(p, learner)]


@_corner(Convolution)
def neuron_fires_over_its_own_background_and_over_the_median(p: Probe, block: Convolution) -> list[Value]:
    marks = block.o.payload.marks
    own = Cat(mark.fired & (mark.least_count > 4) for mark in marks).any() & (block.background < 8)
    common = Cat(mark.fired for mark in marks).any() & (block.background > 64)
    return [_moves(block.o) & own, _moves(block.o) & common] * p.config.adapts


@_corner(Convolution)
def frame_is_saturated_and_a_later_one_is_not(p: Probe, block: Convolution) -> list[Value]:
    ends, count = _moves(block.o) & (block.o.payload.kind == Token.FRAME), block.saturated_frames
    return [ends & (count != 0) & (count == p.last(count, ends))] * p.config.adapts


def _margin(block: Learner) -> Value:
    return block.threshold - background_of(block.habit, block.median)


def _is_busy(block: Learner) -> Value:
    return block.seen > block.median + (_margin(block) >> 4)


@_corner(Learner)
def habit_settles_and_unsettles(p: Probe, block: Learner) -> list[Value]:
    visited, old = p.last(block.valid, 1, block.latency), HABIT(p.last(block.habit, 1, block.latency))
    return [visited & (old.settled != now) & (block.new_habit.settled == now) for now in (1, 0)]


@_corner(Learner)
def level_on_each_side_of_busy(p: Probe, block: Learner) -> list[Value]:
    over = block.seen - block.median - (_margin(block) >> 4)
    return [block.valid & (block.habit.settled == settled) & (over == step) for settled in (0, 1) for step in (0, 1)]


@_corner(Learner)
def change_on_each_side_of_a_swing(p: Probe, block: Learner) -> list[Value]:
    """Up and down, and from a level on each side of that which is too faint to swing."""
    level, margin, learning = block.habit.level, _margin(block), block.valid & ~block.habit.settled
    excess, changes = level - block.median, (block.seen - level, level - block.seen)
    tolerance = (margin - (margin >> 2) + excess) >> 1
    limits = [learning & (excess > margin) & (change == tolerance + n) for change in changes for n in (0, 1)]
    return [*limits, *(learning & (excess == margin + n) & (abs(changes[0]) > tolerance) for n in (0, 1))]


@_corner(Learner)
def settled_level_on_each_side_of_brighter_and_of_dimmed(p: Probe, block: Learner) -> list[Value]:
    level, settled = block.habit.level, block.valid & block.habit.settled
    brighter = [settled & _is_busy(block) & (block.seen == level + _margin(block) + step) for step in (0, 1)]
    return [*brighter, *(settled & (level > 16) & (block.seen + step == level[1:]) for step in (0, 1))]


@_corner(Learner)
def streak_at_each_end(p: Probe, block: Learner) -> list[Value]:
    """A miss costs more than is left; a long streak stays full; and none may start."""
    streak, busy = block.habit.streak, _is_busy(block)
    ends = [~busy & (streak == MISS_COST - 1), busy & (streak > 60) & (streak == block.learning_visits)]
    return [block.valid & end for end in (*ends, busy & (block.learning_visits == 0))]


@_corner(Learner)
def median_at_each_end_of_its_range(p: Probe, block: Learner) -> list[Value]:
    has_risen = p.last(1, block.median != 0)
    return [block.valid & has_risen & (block.median == end) for end in (0, MAX_LEVEL)]


@_corner(Learner)
def saturation_on_each_side_of_its_level_and_of_its_share(p: Probe, block: Learner) -> list[Value]:
    over = background_of(block.habit, block.median) - block.saturation_level
    visits = Signal(range(p.config.neurons + 1))
    p.m.d.sync += visits.eq(Mux(block.learnt, 0, visits + (block.valid & (over >= 0))))
    shares = [block.learnt & (visits + step == least_saturated_visits(p.config)) for step in (1, 0)]
    return [*shares, *(block.valid & (over == step) for step in (-1, 0))]


@_corner(Lateral)
def each_number_of_neighbours(p: Probe, block: Lateral) -> list[Value]:
    return [block.valid & (block.neighbours == count) for count in range(1, 9)]


@_corner(ProposalBuffer)
def proposal_in_each_corner(p: Probe, block: ProposalBuffer) -> list[Value]:
    item, right, bottom = block.o.payload, p.config.x.neurons - 1, p.config.y.neurons - 1
    gives = _moves(block.o) & ~item.ends_frame
    return [gives & (item.column == x) & (item.row == y) for x in (0, right) for y in (0, bottom)]


@_corner(ProposalBuffer)
def count_saturates(p: Probe, block: ProposalBuffer) -> list[Value]:
    """And is read out."""
    item = block.o.payload
    return [_moves(block.o) & ~item.ends_frame & Cat(count.all() for count in item.counts).any()] * bool(p.config.bins)


@_corner(ProposalBuffer)
def background_takes_part_of_a_count_and_more_than_all(p: Probe, block: ProposalBuffer) -> list[Value]:
    if not (p.config.adapts and p.config.bins):
        return []
    scan, memory = p.find(FiredMap), p.find(ForwardingMemory)
    clocks = memory.update_stage - memory.start_stage + memory.start_stage.fast_clock
    least = p.last(Mux(scan.fired, scan.least_count, 0), p.advances(block), clocks)
    part = Cat((least > 1) & (count >= least) for count in memory.present)
    return [part.any(), Cat((count != 0) & (count + 1 < least) for count in memory.present).any()]


@_corner(ProposalBuffer)
def frame_just_restless_and_one_neuron_short(p: Probe, block: ProposalBuffer) -> list[Value]:
    watcher, rule, fired = p.find(Restlessness), stretches(p.config), Signal(range(p.config.neurons + 1))
    with p.m.If(p.advances(block)):
        p.m.d.sync += fired.eq(Mux(watcher.start, 0, fired + watcher.fired))
    counted = watcher.restless_frames != p.last(watcher.restless_frames, watcher.start & p.advances(block))
    least = rule.least_fired * rule.least_busy
    return [watcher.start & (fired == least) & counted, watcher.start & (fired == least - 1) & ~counted]


@_corner(ProposalBuffer)
def frame_with_no_spike_and_with_no_proposal(p: Probe, block: ProposalBuffer) -> list[Value]:
    frame, ends = block.i.payload.kind == Token.FRAME, block.o.payload.ends_frame
    spiked = p.last(p.last(~frame, _moves(block.i)), _moves(block.i) & frame)
    empty = _moves(block.o) & ends & p.last(ends, _moves(block.o))
    return [empty & ~spiked, empty & spiked]


@_corner(ProposalBuffer)
def stall_in_the_read_out(p: Probe, block: ProposalBuffer) -> list[Value]:
    return [p.find(FiredMap).valid & ~p.advances(block)]


@_corner(RecordWriter)
def stall_inside_a_record_and_on_a_frame_end(p: Probe, block: RecordWriter) -> list[Value]:
    stalls, partway = block.o.valid & ~block.o.ready, p.last(~block.i.ready, _moves(block.o))
    return [stalls & partway, stalls & block.o.payload.last]


@_corner(Selector)
def vector_that_overhangs_the_right_border(p: Probe, block: Selector) -> list[Value]:
    word, (width, height) = block.i.payload, p.config.sensor_size
    if not len(word.mask):
        return []
    starts_inside = _moves(block.i) & (word.kind == Kind.EVENT) & (word.x < width) & (word.y < height)
    return [starts_inside & word.mask[0] & word.mask[-1] & (word.x + len(word.mask) > width)]


@_corner(Selector)
def event_in_each_corner_of_the_region(p: Probe, block: Selector) -> list[Value]:
    word, (_, _, width, height) = block.o.payload, p.config.view.region
    gives = _moves(block.o) & (word.kind == Kind.EVENT)
    holds = [gives & (word.x <= x) & (events_of(word) >> (x - word.x).as_unsigned())[0] for x in (0, width - 1)]
    return [column & (word.y == y) for column in holds for y in (0, height - 1)]


@_corner(Selector)
def each_count_rises_in_a_stall(p: Probe, block: Selector) -> list[Value]:
    counters = (block.events, block.dropped, block.excluded)
    return [~p.advances(block) & (counter > p.last(counter, 1)) for counter in counters]


@_corner(Binner)
def vector_at_each_offset_in_its_bin(p: Probe, block: Binner) -> list[Value]:
    word, binning = block.i.payload, p.config.binning
    full = _moves(block.i) & word.mask.all()
    return [full & (word.x % binning == offset) for offset in range(binning) if len(word.mask)]
