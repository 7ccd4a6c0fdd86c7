"""Proposals for a classifier: each box's events, its patch, and datasets on disk."""

from snn_rpn.classifier.crops import Crop, Patch, box_events, box_patches
from snn_rpn.classifier.dataset import write_dataset

__all__ = ["Crop", "Patch", "box_events", "box_patches", "write_dataset"]
