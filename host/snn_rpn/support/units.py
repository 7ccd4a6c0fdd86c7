"""Units of time. The command line needs them before it has loaded NumPy."""

TIME_UNITS_NS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
WRAP_US = 2**32  # of the usual timestamp counter
