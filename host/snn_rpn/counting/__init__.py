"""Crossings of lines, and time spent in zones, from boxes that have ids."""

from snn_rpn.counting.counter import Counter, count
from snn_rpn.counting.places import Line, Zone

__all__ = ["Counter", "Line", "Zone", "count"]
