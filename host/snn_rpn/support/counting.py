"""The choices and defaults of counting. The command line needs them before it has loaded NumPy."""

ANCHORS = {"centre": 0.5, "bottom": 1.0}  # how far down a box its position is taken, as a share of its height
FORGET_S = 120.0  # longer than a red light, at which an event camera sees nothing
