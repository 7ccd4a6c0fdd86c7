"""The IoU thresholds at which boxes are scored by default. The command line needs them before it has loaded NumPy."""

OVERLAPS = (0.3, 0.5, 0.7)
