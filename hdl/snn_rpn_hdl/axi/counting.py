"""Counts the events of vectors."""

from amaranth import Const, Module, Signal, Value

from snn_rpn_hdl.arithmetic import count_ones
from snn_rpn_hdl.stages import Pipeline, Stage, delay


def count_events(m: Module, counter: Signal, counts: Value, mask: Value) -> None:
    """Adds a word's events to `counter`, a few clocks after `counts`. A word with no mask is one event."""
    pipe, entry = Pipeline(m), Stage()
    events = count_ones(pipe, delay(m, mask) if len(mask) else Const(1), entry.next())
    with m.If(pipe.flag(counts, entry).at(events.stage)):
        m.d.sync += counter.eq(counter + events.at(events.stage))
