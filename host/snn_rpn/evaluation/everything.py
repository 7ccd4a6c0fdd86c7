"""All the scores of two files, in as few passes as they allow."""

from collections.abc import Sequence

import numpy as np

from snn_rpn.evaluation.detection import Row, Tally
from snn_rpn.evaluation.pairs import pairs_in_blocks
from snn_rpn.evaluation.tracking import TrackScore, fault_in_ids, follow_tracks
from snn_rpn.support.by_frame import ByFrame

SCORED_BOX = np.dtype([("frame", "i8"), ("t_us", "i8"), *((name, "f8") for name in (*"xywh", "score")), ("id", "i4")])


def score_everything(
    boxes: ByFrame, labels: ByFrame, overlaps: Sequence[float], ignore_above: float
) -> tuple[list[Row], TrackScore | None, str | None]:
    """What `score_rows`, `score_tracks` and `fault_in_ids` give."""
    tally, fault = Tally(overlaps, ignore_above), fault_in_ids(boxes, labels)
    if fault:
        for pairs in pairs_in_blocks(boxes, labels):
            tally.add(pairs)
        return tally.rows(), None, fault
    tracks = follow_tracks(boxes, labels, ignore_above, tally.add)
    return tally.rows(), tracks, None
