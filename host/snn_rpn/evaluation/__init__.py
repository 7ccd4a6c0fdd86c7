"""Boxes and tracks, scored against labels."""

from snn_rpn.evaluation.detection import (
    CURVE_OVERLAPS,
    METRICS,
    Row,
    Score,
    curve_rows,
    score,
    score_rows,
    scores,
    write_rows,
)
from snn_rpn.evaluation.tracking import TrackScore, fault_in_ids, score_tracks

__all__ = [
    "CURVE_OVERLAPS",
    "METRICS",
    "Row",
    "Score",
    "TrackScore",
    "curve_rows",
    "fault_in_ids",
    "score",
    "score_rows",
    "score_tracks",
    "scores",
    "write_rows",
]
