"""HOTA (Luiten et al.), IDF1 (Ristani et al.) and CLEAR's id switches, as TrackEval computes them."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array, hstack
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from snn_rpn.evaluation.detection import Row, Score
from snn_rpn.evaluation.pairs import Pairs, pairs_in_blocks
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Boxes, Labels

HOTA_OVERLAPS = np.arange(0.05, 0.99, 0.05)
ID_OVERLAP = 0.5  # for IDF1 and the switches
EXCUSE_OVERLAP = 0.3  # at which it is decided, once for all overlaps, which boxes do not count
FIRST_PICK = 1000  # added to a pair's IoU, which it then outweighs
SLACK = np.finfo(float).eps  # TrackEval's


@dataclass(frozen=True)
class TrackScore:
    hota: float
    deta: float  # its two parts: how well objects are found, and how well they are followed
    assa: float
    identity: Score  # hits are the boxes whose id is the one assigned to their label's
    id_switches: int

    @property
    def idf1(self) -> float:
        return self.identity.f1

    def row(self) -> Row:
        """With all the keys of a row of `score_rows`."""
        figures = {name: getattr(self, name) for name in ("hota", "deta", "assa", "idf1", "id_switches")}
        return {"metric": "tracking", "overlap": ID_OVERLAP} | self.identity.row() | figures


def fault_in_ids(boxes: Boxes, labels: Labels) -> str | None:
    """Why tracks cannot be scored, if they cannot."""
    sides = {
        "boxes": (boxes["frame"], boxes["id"]),
        "labels": (labels[key][~labels["ignore"]] for key in ("frame", "track")),
    }
    for name, (frames, ids) in sides.items():
        if missing := np.count_nonzero(ids < 0):
            return f"the {name} have no ids" if missing == len(ids) else f"{missing:,} of the {name} have no id"
        order = np.lexsort((ids, frames))
        if len(repeats := order[1:][(np.diff(frames[order]) == 0) & (np.diff(ids[order]) == 0)]):
            return f"two {name} in frame {frames[repeats[0]]} have the id {ids[repeats[0]]}"
    return None


def score_tracks(boxes: Boxes, labels: Labels, ignore_above: float = 0) -> TrackScore:
    """The boxes that `score` would not count at an IoU of 0.3 are left out first, and so are `ignore` labels."""
    if fault := fault_in_ids(boxes, labels):
        raise UserError(f"tracks cannot be scored, since {fault}")
    boxes, labels = _that_count(boxes, labels, ignore_above), labels[~labels["ignore"]]
    if not len(boxes) or not len(labels):
        return TrackScore(0, 0, 0, Score(0, len(boxes), len(labels)), 0)
    # From here on ids count from 0, and index the tracks' lengths and matrices by label and box.
    _, boxes["id"], our_lengths = np.unique(boxes["id"], return_inverse=True, return_counts=True)
    _, labels["track"], their_lengths = np.unique(labels["track"], return_inverse=True, return_counts=True)
    shape = len(their_lengths), len(our_lengths)

    together, close, switches = csr_array(shape), csr_array(shape), _Switches()
    for pairs in pairs_in_blocks(boxes, labels):
        rivals = np.bincount(pairs.box, pairs.iou)[pairs.box] + np.bincount(pairs.label, pairs.iou)[pairs.label]
        together += csr_array((pairs.iou / (rivals - pairs.iou), _ids(pairs)), shape)
        close += csr_array(((pairs.iou >= ID_OVERLAP).astype(float), _ids(pairs)), shape)
        switches.follow(pairs)

    matches = [np.empty((3, 0))]
    for pairs in pairs_in_blocks(boxes, labels):
        theirs, ours = _ids(pairs)
        if len(ours):
            shared = together[theirs, ours]
            is_match = pairs.best(shared / (their_lengths[theirs] + our_lengths[ours] - shared) * pairs.iou)
            matches.append(np.stack([theirs[is_match], ours[is_match], pairs.iou[is_match]]))
    theirs, ours, iou = np.hstack(matches)
    deta, assa = _accuracies(theirs.astype(int), ours.astype(int), iou, their_lengths, our_lengths)
    hota = float(np.sqrt(deta * assa).mean())
    identity = Score(_heaviest_matching(close), len(boxes), len(labels))
    return TrackScore(hota, float(deta.mean()), float(assa.mean()), identity, switches.count)


def _ids(pairs: Pairs) -> tuple[NDArray, NDArray]:
    return pairs.labels["track"][pairs.label], pairs.boxes["id"][pairs.box]


def _that_count(boxes: Boxes, labels: Labels, ignore_above: float) -> Boxes:
    """A copy."""
    if not labels["ignore"].any() and ignore_above <= 0:
        return boxes.copy()
    kept = [boxes[:0]]
    for pairs in pairs_in_blocks(boxes, labels):
        is_close = pairs.iou > EXCUSE_OVERLAP
        counts = pairs.always_count(is_close, ignore_above)
        # As many matches as can be, and of those as many as can be by the boxes that count anyway.
        weights = FIRST_PICK**2 + FIRST_PICK * counts[pairs.box] + pairs.iou
        counts[pairs.box[pairs.best(weights * (is_close & ~pairs.labels["ignore"][pairs.label]))]] = True
        kept.append(pairs.boxes[counts])
    return np.concatenate(kept)


def _accuracies(
    theirs: NDArray, ours: NDArray, iou: NDArray, their_lengths: NDArray, our_lengths: NDArray
) -> tuple[NDArray, NDArray]:
    """Those of detection and of association at each overlap, from the ids and the IoU of each match."""
    _, first, couple = np.unique(theirs * len(our_lengths) + ours, return_index=True, return_inverse=True)
    lengths, rows = their_lengths[theirs[first]] + our_lengths[ours[first]], their_lengths.sum() + our_lengths.sum()
    detection, association = [], []
    for overlap in HOTA_OVERLAPS:
        hits = np.bincount(couple[iou >= overlap - SLACK], minlength=len(first))
        detection.append(hits.sum() / (rows - hits.sum()))
        association.append((hits**2 / (lengths - hits)).sum() / max(hits.sum(), 1))
    return np.array(detection), np.array(association)


def _heaviest_matching(weights: csr_array) -> int:
    """SciPy matches every row, so each gets a column of its own to fall back on, and every weight gains 1."""
    weights.eliminate_zeros()
    graph = csr_array(hstack([weights + weights.sign(), eye_array(weights.shape[0])]))
    rows, columns = min_weight_full_bipartite_matching(graph, maximize=True)
    return round(graph[rows, columns].sum()) - len(rows)


class _Switches:
    """A label switches when its match has another id than its last one had. A match that still holds is kept."""

    def __init__(self) -> None:
        self.count = 0
        self._latest: dict[int, int] = {}  # by label
        self._previous: dict[int, int] = {}  # the same, in the last frame that had both boxes and labels

    def follow(self, pairs: Pairs) -> None:
        is_close = pairs.iou >= ID_OVERLAP - SLACK
        contested = set(pairs.contested_frames(is_close).tolist())
        theirs, ours = _ids(pairs)
        frames = np.intersect1d(pairs.boxes["frame"], pairs.labels["frame"])
        close = list(zip(theirs[is_close].tolist(), ours[is_close].tolist(), strict=True))
        starts, stops = (np.searchsorted(pairs.frame[is_close], frames, side).tolist() for side in ("left", "right"))
        for frame, start, stop in zip(frames.tolist(), starts, stops, strict=True):
            matches = close[start:stop]
            if frame in contested:
                rows = pairs.of_frame(frame)
                weights = pairs.iou[rows] * is_close[rows]
                weights[is_close[rows]] += [FIRST_PICK * (self._previous.get(label) == box) for label, box in matches]
                matches = list(compress(matches, pairs.best_in_frame(frame, weights)[is_close[rows]]))
            self.count += sum(self._latest.get(label, box) != box for label, box in matches)
            self._previous = dict(matches)
            self._latest |= self._previous
