"""Where the rejected candidates were, for pictures. The C has no twin of this, and plain clustering pays nothing.

Once a frame is done, each track is judged again, with counters of its own. The one that moves names the rule.
"""

from collections.abc import Callable

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn_model.clustering import Clustering, _sources_checksum
from snn_rpn_model.clustering.state import REJECTED, TOTALS, Layer
from snn_rpn_model.clustering.tracks import report_box, whole_pixels
from snn_rpn_model.spec.clustering import REJECTIONS, Settings, X, Y
from snn_rpn_model.spec.formats import BOX_CODES, Boxes, Proposals

CANDIDATE = np.dtype([(name, "<i4") for name in (*"xywh", "reason")])  # `reason` is an index into REJECTIONS
MIN_AREA = [row.name for row in REJECTIONS].index("min_area")


class ExplainedClustering(Clustering):
    def explain(self, proposals: Proposals) -> tuple[Boxes, NDArray[np.void]]:
        """As `feed`, for one frame, with the rejected candidates too. Pieces beyond `max_objects` are not kept."""
        if not self._layer.bins:
            return self._explain_windows(proposals)
        boxes, totals = self.feed(proposals), self._state.totals[0]
        has_judged = len(proposals) and totals["frame"] == proposals["frame"][0]
        tracks = self._state.tracks[: totals["track_count"] if has_judged else 0].copy()
        verdicts, codes = np.zeros(len(tracks), TOTALS), np.zeros(len(tracks), BOX_CODES)
        _judge(self._layer, self._settings, tracks, verdicts, codes)
        counts = np.column_stack([verdicts["rejected"][name] for name in REJECTED.names or ()])
        is_rejected = counts.any(axis=1)
        return boxes, _candidates(codes[is_rejected], counts[is_rejected].argmax(axis=1))

    def _explain_windows(self, proposals: Proposals) -> tuple[Boxes, NDArray[np.void]]:
        """Unions of windows have no history and one rule, so the frame is simply run again without it."""
        settings = self._settings
        self._settings = settings._replace(min_area=0)
        unions = self.feed(proposals)
        self._settings = settings
        return self.feed(proposals), _candidates(unions[unions["w"] * unions["h"] < settings.min_area], MIN_AREA)


def _candidates(boxes: NDArray[np.void], reasons: NDArray | int) -> NDArray[np.void]:
    candidates = np.empty(len(boxes), CANDIDATE)
    candidates[list("xywh")], candidates["reason"] = boxes[list("xywh")], reasons
    return candidates


def _judging(checksum: int) -> Callable[..., None]:
    @njit(cache=True)
    def judge(layer: Layer, settings: Settings, tracks: NDArray, verdicts: NDArray, boxes: NDArray) -> None:
        _ = checksum  # so that the cache notices a change in the other files
        for index in range(len(tracks)):
            track, box = tracks[index], boxes[index]
            report_box(layer, settings, track, verdicts[index], box)
            box["x"], box["w"] = whole_pixels(layer, track, X)
            box["y"], box["h"] = whole_pixels(layer, track, Y)

    return judge


_judge = _judging(_sources_checksum())
