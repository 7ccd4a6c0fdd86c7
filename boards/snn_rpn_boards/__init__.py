"""Pins, clocks, vendor memories, builds and tool reports."""
