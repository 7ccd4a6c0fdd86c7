"""Two methods without neurons, to compare with. Each is a back end for `Detector`."""

from snn_rpn.backends import BackendFactory
from snn_rpn.baselines.mean_shift import MeanShift
from snn_rpn.baselines.median import Median

BASELINES: dict[str, BackendFactory] = {"mean-shift": MeanShift, "median": Median}
