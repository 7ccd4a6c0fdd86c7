"""The named corner cases. Each gives conditions on a block's signals, which must all have occurred in one build."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, Mux, ResetSignal, Signal, Value

from snn_rpn_hdl.convolution import Convolution
from snn_rpn_hdl.fired_map import FiredMap
from snn_rpn_hdl.forwarding import ForwardingMemory
from snn_rpn_hdl.lateral import Lateral
from snn_rpn_hdl.neurons import NeuronBank, Sweeper
from snn_rpn_hdl.proposals import ProposalBuffer
from snn_rpn_hdl.record_writer import RecordWriter
from snn_rpn_hdl.refractory import Refractory
from snn_rpn_hdl.timebase import TIME_BITS, Timebase
from snn_rpn_hdl.tokens import Token
from snn_rpn_hdl.windows import WindowIndex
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


@_corner(Refractory)
def spike_in_each_corner(p: Probe, block: Refractory) -> list[Value]:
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


@_corner(Refractory)
def event_on_the_last_dead_tick_and_the_next(p: Probe, block: Refractory) -> list[Value]:
    bank, updates = _updates(p, block)
    age, had_fired = _at_update(p, block, bank.age), _at_update(p, block, bank.value.all())
    return [updates & had_fired & (block.dead_ticks > 1) & (age + step == block.dead_ticks) for step in (1, 0)]


@_corner(Refractory)
def pixel_fires_on_leaked_charge(p: Probe, block: Refractory) -> list[Value]:
    bank, updates = _updates(p, block)
    leaked = (_at_update(p, block, bank.age) != 0) & (bank.present.potential != 0)
    return [updates & leaked & bank.write & bank.new_value.all()] * bool(p.config.pixel_bits)


@_corner(Refractory, Convolution)
def input_on_each_side_of_the_horizon(p: Probe, block: Any) -> list[Value]:
    bank, updates = _updates(p, block)
    age, stirred = _at_update(p, block, bank.age), _at_update(p, block, bank.value.any() | (len(bank.value) == 0))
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


@_corner(Refractory, Convolution, ProposalBuffer)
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


@_corner(Timebase, Refractory, Convolution, ProposalBuffer)
def reset_in_mid_stream(p: Probe, block: Any) -> list[Value]:
    return [ResetSignal() & p.last(_moves(block.i), 1)]


@_corner(Timebase, Refractory, Convolution, ProposalBuffer, RecordWriter)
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
    return [updates & (bank.present.potential + step == block.threshold) for step in (1, 0)]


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
