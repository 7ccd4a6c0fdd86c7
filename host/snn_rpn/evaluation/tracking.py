"""HOTA (Luiten et al.), IDF1 (Ristani et al.) and CLEAR's id switches, as TrackEval computes them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array, hstack
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from snn_rpn.evaluation.detection import Row, Score
from snn_rpn.evaluation.pairs import Pairs, are_contested, pairs_in_blocks
from snn_rpn.evaluation.totals import Totals
from snn_rpn.support.by_frame import ByFrame
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Boxes, Labels

HOTA_OVERLAPS = np.arange(0.05, 0.99, 0.05)
LEVELS = len(HOTA_OVERLAPS) + 1  # a match passes from none of them to all
ID_OVERLAP = 0.5  # for IDF1 and the switches
EXCUSE_OVERLAP = 0.3  # at which it is decided, once for all overlaps, which boxes do not count
FIRST_PICK = 1000  # added to a pair's IoU, which it then outweighs
SLACK = np.finfo(float).eps  # TrackEval's

Ids = Iterator[tuple[NDArray, NDArray]]  # frames and ids, in blocks of whole frames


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


def fault_in_ids(boxes: Boxes | ByFrame, labels: Labels | ByFrame) -> str | None:
    """Why tracks cannot be scored, if they cannot."""
    return _fault("boxes", _box_ids(ByFrame.of(boxes))) or _fault("labels", _label_ids(ByFrame.of(labels)))


def score_tracks(boxes: Boxes, labels: Labels, ignore_above: float = 0) -> TrackScore:
    """The boxes that `score` would not count at an IoU of 0.3 are left out first, and so are `ignore` labels."""
    sides = ByFrame.of(boxes), ByFrame.of(labels)
    if fault := fault_in_ids(*sides):
        raise UserError(f"tracks cannot be scored, since {fault}")
    return follow_tracks(*sides, ignore_above)


def follow_tracks(
    boxes: ByFrame, labels: ByFrame, ignore_above: float, share: Callable[[Pairs], None] = lambda _: None
) -> TrackScore:
    """For ids without a fault. HOTA takes two passes, and `share` gets each block of the first."""
    couples = _Couples(_every_id(_label_ids(labels)), _every_id(_box_ids(boxes)))
    together, close, switches = Totals(), Totals(), _Switches(couples)
    for block in pairs_in_blocks(boxes, labels):
        share(block)
        pairs = _that_count(block, ignore_above)
        couple = couples.of(pairs, count=True)
        together.add(couple, pairs.iou / (pairs.sum_around(pairs.iou) - pairs.iou))
        close.add(couple[pairs.iou >= ID_OVERLAP])
        switches.follow(pairs, couple)
    proposed, labelled = int(couples.our_lengths.sum()), int(couples.their_lengths.sum())
    identity = Score(_heaviest_matching(close, couples), proposed, labelled)
    if not proposed or not labelled:
        return TrackScore(0, 0, 0, identity, 0)

    (known, shared), matches = together.merged(), Totals()
    affinity = shared / (couples.lengths(known) - shared)
    for block in pairs_in_blocks(boxes, labels):
        pairs = _that_count(block, ignore_above)
        couple = couples.of(pairs)
        is_match = pairs.best(affinity[known.searchsorted(couple)] * pairs.iou)
        passed = (HOTA_OVERLAPS - SLACK).searchsorted(pairs.iou[is_match], "right")
        matches.add(couple[is_match] * LEVELS + passed)
    deta, assa = _accuracies(matches, couples, proposed + labelled)
    hota = float(np.sqrt(deta * assa).mean())
    return TrackScore(hota, float(deta.mean()), float(assa.mean()), identity, switches.count)


def _box_ids(boxes: ByFrame) -> Ids:
    return ((block["frame"], block["id"]) for block in boxes)


def _label_ids(labels: ByFrame) -> Ids:
    return ((block["frame"][~block["ignore"]], block["track"][~block["ignore"]]) for block in labels)


def _fault(name: str, blocks: Ids) -> str | None:
    missing, count, repeat = 0, 0, None
    for frames, ids in blocks:
        missing, count = missing + int((ids < 0).sum()), count + len(ids)
        order = np.lexsort((ids, frames))
        if len(repeats := order[1:][(np.diff(frames[order]) == 0) & (np.diff(ids[order]) == 0)]):
            repeat = repeat or f"two {name} in frame {frames[repeats[0]]} have the id {ids[repeats[0]]}"
    if missing:
        return f"the {name} have no ids" if missing == count else f"{missing:,} of the {name} have no id"
    return repeat


def _every_id(blocks: Ids) -> NDArray:
    return np.unique(np.concatenate([np.empty(0, np.int64), *(np.unique(ids) for _, ids in blocks)]))


def _that_count(pairs: Pairs, ignore_above: float) -> Pairs:
    is_close = pairs.iou > EXCUSE_OVERLAP
    counts = pairs.always_count(is_close, ignore_above)
    if not counts.all():
        # As many matches as can be, and of those as many as can be by the boxes that count anyway.
        weights = FIRST_PICK**2 + FIRST_PICK * counts[pairs.box] + pairs.iou
        counts[pairs.box[pairs.best(weights * (is_close & ~pairs.is_ignored))]] = True
    return pairs.keeping(counts, ~pairs.labels["ignore"])


class _Couples:
    """Numbers the tracks of each side from 0, and gives one number to each couple of a label's track and a box's."""

    def __init__(self, their_ids: NDArray, our_ids: NDArray) -> None:
        self._their_ids, self._our_ids = their_ids, our_ids
        self.their_lengths, self.our_lengths = np.zeros(len(their_ids), int), np.zeros(len(our_ids), int)

    def of(self, pairs: Pairs, count: bool = False) -> NDArray:
        """With `count`, the block's rows add to their tracks' lengths."""
        theirs = self._their_ids.searchsorted(pairs.labels["track"])
        ours = self._our_ids.searchsorted(pairs.boxes["id"])
        if count:
            np.add.at(self.their_lengths, theirs, 1)
            np.add.at(self.our_lengths, ours, 1)
        return theirs[pairs.label] * len(self._our_ids) + ours[pairs.box]

    def tracks(self, couples: NDArray) -> tuple[NDArray, NDArray]:
        return np.divmod(couples, max(len(self._our_ids), 1))

    def lengths(self, couples: NDArray) -> NDArray:
        theirs, ours = self.tracks(couples)
        return self.their_lengths[theirs] + self.our_lengths[ours]


def _accuracies(matches: Totals, couples: _Couples, rows: int) -> tuple[NDArray, NDArray]:
    """Those of detection and of association at each overlap. Matches are counted by couple, and by overlaps passed."""
    keys, counts = matches.merged()
    matched, couple = np.unique(keys // LEVELS, return_inverse=True)
    lengths, passed = couples.lengths(matched), keys % LEVELS
    detection, association = [], []
    for level in range(1, LEVELS):
        hits = np.bincount(couple, counts * (passed >= level), len(matched))
        detection.append(hits.sum() / (rows - hits.sum()))
        association.append((hits**2 / (lengths - hits)).sum() / max(hits.sum(), 1))
    return np.array(detection), np.array(association)


def _heaviest_matching(close: Totals, couples: _Couples) -> int:
    """SciPy matches every row, so each gets a column of its own to fall back on, and every weight gains 1."""
    keys, counts = close.merged()
    theirs, ours = couples.tracks(keys)
    contested = are_contested(ours, theirs)
    plain = round(counts[~contested].sum())
    if not contested.any():
        return plain
    places = tuple(np.unique(tracks[contested], return_inverse=True)[1] for tracks in (theirs, ours))
    weights = csr_array((counts[contested] + 1, places))
    graph = csr_array(hstack([weights, eye_array(weights.shape[0])]))
    rows, columns = min_weight_full_bipartite_matching(graph, maximize=True)
    return plain + round(graph[rows, columns].sum()) - len(rows)


class _Switches:
    """A label switches when its match has another id than its last one had. A match that still holds is kept."""

    def __init__(self, couples: _Couples) -> None:
        self.count = 0
        self._couples = couples
        self._latest = np.full(len(couples.their_lengths), -1)  # for each label's track, its last match's
        self._previous = np.empty(0, int)  # the couples matched in the last frame that had both boxes and labels

    def follow(self, pairs: Pairs, couple: NDArray) -> None:
        is_match = pairs.iou >= ID_OVERLAP - SLACK
        frames = np.intersect1d(pairs.boxes["frame"], pairs.labels["frame"])

        def matched_before(index: int) -> NDArray:
            if not index:
                return self._previous
            rows = pairs.of_frame(frames[index - 1])
            return couple[rows][is_match[rows]]

        for index in frames.searchsorted(pairs.contested_frames(is_match)):
            rows = pairs.of_frame(frames[index])
            weights = pairs.iou[rows] * is_match[rows]
            weights[is_match[rows]] += FIRST_PICK * np.isin(couple[rows][is_match[rows]], matched_before(index))
            is_match[rows] = pairs.best_in_frame(frames[index], weights)
        self._previous = matched_before(len(frames))
        self._count(*self._couples.tracks(couple[is_match]))

    def _count(self, theirs: NDArray, ours: NDArray) -> None:
        """Of matches in the order of their frames."""
        order = np.argsort(theirs, kind="stable")
        theirs, ours = theirs[order], ours[order]
        before = np.where(np.diff(theirs, prepend=-1), self._latest[theirs], np.roll(ours, 1))
        self.count += int(((before >= 0) & (before != ours)).sum())
        is_last = np.diff(theirs, append=-1) != 0
        self._latest[theirs[is_last]] = ours[is_last]
