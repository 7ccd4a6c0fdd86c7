"""The rejected candidates that `render --explain` draws are those that the clustering counts."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from recordings import FRAME_MS, moving_square
from snn_rpn import detect, preset
from snn_rpn_model.clustering import Clustering
from snn_rpn_model.clustering.candidates import ExplainedClustering
from snn_rpn_model.network import Network
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.clustering import REJECTIONS

# The other counters are parts of these, or count cells and pieces that are not kept.
RULES = [row.counter for row in REJECTIONS if row.meaning.startswith("Candidates")]


def explain(events, config):
    """Gives the boxes and the candidates, once they agree with plain clustering."""
    network, plain, explained = Network(config, 0), Clustering(config, 0), ExplainedClustering(config, 0)
    proposals = np.append(network.feed(events), network.flush())
    frames = [explained.explain(proposals[proposals["frame"] == n]) for n in range(1, proposals["frame"][-1] + 2)]
    boxes, candidates = map(np.concatenate, zip(*frames, strict=True))
    assert_array_equal(boxes, plain.feed(proposals))
    assert explained.stats == plain.stats
    reasons = [REJECTIONS[reason].counter for reason in candidates["reason"]]
    assert {rule: reasons.count(rule) for rule in RULES} == {rule: plain.stats[rule] for rule in RULES}
    return boxes, candidates


@pytest.mark.parametrize("name", ["default", "paper"])
def test_each_counted_rejection_has_a_candidate(name):
    spec = SceneSpec(duration_s=3, objects_per_minute=300, noise_hz=1, hot_pixels=60)
    boxes, candidates = explain(generate(spec).events, preset(name, min_area=600))
    assert len(boxes) and len(candidates)


@pytest.mark.parametrize("name", ["default", "paper"])
def test_a_candidate_lies_where_its_box_would_have(name):
    _, candidates = explain(moving_square(), preset(name, frame_ms=FRAME_MS, min_area=5000))
    boxes = detect(moving_square(), preset(name, frame_ms=FRAME_MS))
    assert len(boxes) and set(boxes[list("xywh")].tolist()) <= set(candidates[list("xywh")].tolist())
