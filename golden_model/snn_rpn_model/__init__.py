"""The golden model: the specification of the hardware, and the fast path without it."""
