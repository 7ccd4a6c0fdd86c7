"""Where the rejected candidates were, for pictures. The C has no twin of this, and plain clustering pays nothing."""

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.clustering import Clustering
from snn_rpn_model.spec.clustering import FRACTION_BITS, ONE, REJECTIONS, TOO_FAINT, TOO_SMALL, TOO_SPARSE, WAKE
from snn_rpn_model.spec.formats import Boxes, Proposals

CANDIDATE = np.dtype([(name, "<i4") for name in (*"xywh", "reason")])  # `reason` is an index into REJECTIONS
RULES = {TOO_FAINT: "min_spikes", WAKE: "wake", TOO_SMALL: "min_area", TOO_SPARSE: "min_density"}
REASONS = {verdict: [row.name for row in REJECTIONS].index(rule) for verdict, rule in RULES.items()}


class ExplainedClustering(Clustering):
    def explain(self, proposals: Proposals) -> tuple[Boxes, NDArray[np.void]]:
        """As `feed`, for one frame, with the rejected candidates too. Pieces beyond `max_objects` are not kept."""
        if not self._layer.bins:
            return self._explain_windows(proposals)
        boxes, totals = self.feed(proposals), self._state.totals[0]
        tracks = self._state.tracks[: totals["track_count"] if len(proposals) else 0]
        tracks = tracks[np.isin(tracks["verdict"], list(REASONS))]
        candidates = np.empty(len(tracks), CANDIDATE)
        edges = (np.stack([tracks["box"]["low"], tracks["box"]["high"]]) + ONE // 2) >> FRACTION_BITS
        low, high = np.maximum(edges[0], 0), np.minimum(edges[1], (self._layer.width, self._layer.height))
        (candidates["x"], candidates["y"]), (candidates["w"], candidates["h"]) = low.T, np.maximum(high - low, 0).T
        candidates["reason"] = [REASONS[verdict] for verdict in tracks["verdict"]]
        return boxes, candidates

    def _explain_windows(self, proposals: Proposals) -> tuple[Boxes, NDArray[np.void]]:
        """Unions of windows have no history and one rule, so the frame is simply run again without it."""
        settings = self._settings
        self._settings = settings._replace(min_area=0)
        unions = self.feed(proposals)
        self._settings = settings
        small = unions[unions["w"] * unions["h"] < settings.min_area]
        candidates = np.empty(len(small), CANDIDATE)
        candidates[list("xywh")], candidates["reason"] = small[list("xywh")], REASONS[TOO_SMALL]
        return self.feed(proposals), candidates
