"""Proofs of the logic that learns the background."""

from functools import partial
from typing import Any

from amaranth import Mux, Signal, Value

from snn_rpn_hdl.dispatch import Dispatcher
from snn_rpn_hdl.fabric import COMPACT, FAST, Fabric
from snn_rpn_hdl.learner import HABIT, Learner
from snn_rpn_hdl.poll import Poll
from snn_rpn_hdl.stages import delay
from snn_rpn_model.spec import background as spec
from snn_rpn_sim.formal.core import convolution, tiny
from snn_rpn_sim.formal.properties import Proof, Properties
from snn_rpn_sim.formal.streams import claim_within, ever


def poll(p: Properties) -> None:
    """Any `neurons` visits in a row hold each neuron once. A tick gets its share, and then frees the layer."""
    m, config = p.m, tiny(width=6, height=6, tick_us=16384)
    block, share = p.add(Poll(config)), spec.poll(config).visits
    visit, column, row = block.visit, p.constant(2), p.constant(2)
    awaited, visits, others = Signal(), Signal(range(share + 2)), Signal(range(config.neurons + 1))
    p.assume((column < config.x.neurons) & (row < config.y.neurons))
    p.assume(~(block.tick & visit.active) & (awaited | ~block.learnt))
    here = visit.valid & (visit.column == column) & (visit.row == row)
    m.d.sync += [
        awaited.eq(block.last | (awaited & ~block.learnt)),
        visits.eq(Mux(block.tick, 0, visits + visit.valid)),
        others.eq(Mux(here, 0, others + visit.valid)),
    ]
    p.claim("no neuron waits over a round", others < config.neurons)
    p.claim("no neuron comes twice in a round", others == config.neurons - 1, when=here & ever(p, here))
    p.claim("the last visit is that of the share", block.last == (visit.valid & (visits == share - 1)))
    p.claim("a tick gets no more than its share", visits <= share)
    p.claim("visits wait for their start", p.was(block.may_start), when=visit.valid & (visits == 0))
    p.claim("the layer is held until all is learnt", visit.active, when=p.was(block.tick) | visit.valid | awaited)
    unhindered = Mux(awaited, block.learnt, block.may_start | visit.valid)
    claim_within(p, "the layer is released", share + 2, visit.active, ~visit.active, unhindered)
    p.cover("a neuron is visited again", here & ever(p, here))


def learner(p: Properties, fabric: Fabric) -> None:
    """What holds of a habit whatever its neuron shows, with the real widths."""
    full = p.constant(spec.STREAK_BITS)
    block = p.add(Learner(tiny(), fabric.entry), learning_visits=full)

    def is_sound(habit: Any) -> Value:
        return (habit.streak <= full) & (~habit.settled | (habit.streak != 0))

    p.assume(is_sound(block.habit))
    visited, new = p.was(block.valid, block.latency), block.new_habit
    old, seen = HABIT(delay(p.m, block.habit.as_value(), block.latency)), delay(p.m, block.seen, block.latency)
    step, gain = new.level - old.level, new.streak - old.streak
    between = Mux(seen > old.level, (step >= 0) & (new.level <= seen), (step <= 0) & (new.level >= seen))
    p.claim("a streak is never over full, nor empty while it is settled", is_sound(new), when=visited)
    p.claim("a streak gains a visit at most, and loses a miss", (gain <= 1) & (gain >= -spec.MISS_COST), when=visited)
    p.claim("only a full streak settles", new.streak == full, when=visited & new.settled & ~old.settled)
    p.claim("a full streak has settled", new.settled, when=visited & (new.streak == full) & (full != 0))
    p.claim("only an empty streak unsettles", new.streak == 0, when=visited & old.settled & ~new.settled)
    # A level depends on its own visit alone, so a search as deep as the pipeline sees every case.
    p.claim("a level moves towards what is seen, and not past it", between, when=visited, bound=block.latency + 3)
    p.claim("what passes raises a settled level by one at most", step <= 1, when=visited & old.settled)
    p.claim("the last visit is learnt with its habit", block.learnt == p.was(block.last, block.latency))
    has_run = p.was(Signal(init=1))
    p.claim(
        "the median holds during a poll", p.was(block.learnt), when=has_run & (block.median != p.past(block.median))
    )
    p.cover("a habit settles", visited & new.settled & ~old.settled)
    p.cover("a habit unsettles", visited & old.settled & ~new.settled)


def polled_convolution(p: Properties, fabric: Fabric, clocks: int, **shape: Any) -> None:
    """The layer's stream contract with its poll, which has the engines to itself and so is never stalled."""
    block = convolution(p, fabric, clocks, deviations=1, **shape)
    visit, dispatcher, learning = p.find(Poll).visit, p.find(Dispatcher), p.find(Learner).valid
    p.claim("a visit meets no other item", ~block.i.ready & ~dispatcher.excitation.active, when=visit.valid)
    p.claim("the layer is empty and closed while it learns", ~block.i.ready & ~block.o.valid, when=learning)
    p.cover("an item is taken after a poll", block.i.ready & ever(p, learning))


PROOFS: dict[str, Proof] = {
    "poll": poll,
    "learner-fast": partial(learner, fabric=FAST),
    "learner-compact": partial(learner, fabric=COMPACT),
    "convolution-poll-fast": partial(polled_convolution, fabric=FAST, clocks=40, engines=4),
    "convolution-poll-compact": partial(polled_convolution, fabric=COMPACT, clocks=28, engines=2),
}
