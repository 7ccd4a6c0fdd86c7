"""Divides the clock."""

from fractions import Fraction

from amaranth import Module, Mux, Signal, Value
from amaranth.hdl import ValueLike


def count_phase(m: Module, interval: int) -> Signal:
    """Counts the clocks of each `interval`, which is a power of two. With an interval of 1 it is always 0."""
    phase = Signal(range(interval))
    m.d.sync += phase.eq(phase + 1)
    return phase


def pace(m: Module, period_clocks: Fraction, hold: ValueLike = 0) -> Value:
    """High for one clock in each period, on average. The first time is half a period after `hold` falls."""
    period, step = period_clocks.limit_denominator(64).as_integer_ratio()
    credit = Signal(range(-step, period), init=max(period // 2 - 2 * step, -step))
    due = credit[-1]
    m.d.sync += credit.eq(credit + Mux(due, period - step, -step))
    with m.If(hold):
        m.d.sync += credit.eq(credit.init)
    return due
