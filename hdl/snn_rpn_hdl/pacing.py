"""Divides the clock by a fraction."""

from fractions import Fraction
from typing import Any

from amaranth import Module, Mux, Signal, Value


def pace(m: Module, period_clocks: Fraction, hold: Any = 0) -> Value:
    """High for one clock in each period, on average. The first time is half a period after `hold` falls."""
    period, step = period_clocks.limit_denominator(64).as_integer_ratio()
    credit = Signal(range(-step, period), init=max(period // 2 - 2 * step, -step))
    due = credit[-1]
    m.d.sync += credit.eq(credit + Mux(due, period - step, -step))
    with m.If(hold):
        m.d.sync += credit.eq(credit.init)
    return due
