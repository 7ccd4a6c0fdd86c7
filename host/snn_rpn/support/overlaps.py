"""How boxes are scored. The command line needs these before it has loaded NumPy."""

OVERLAPS = (0.3, 0.5, 0.7)  # the default IoU thresholds
MERITS = ("f1", "hota")  # what tuning can maximise
