"""Which pieces belong to which tracks.

Each track chooses a piece. Tracks that choose the same one share it, so objects stay apart while they cross. A piece
that none chose joins the track that it lies in, so an object stays whole when its outline breaks.
"""

import numpy as np

from snn_rpn_model.clustering.index import find_near, index_box
from snn_rpn_model.clustering.state import NONE, Layer, State, distance, girth, kernel, overlap, share_of, size
from snn_rpn_model.spec.clustering import (
    COAST_FRAMES,
    DENSER_RATIO,
    DENSITY_MARGIN_PX,
    EVIDENCE_FRAMES,
    FIT_DISTANCE,
    FIT_SHARE,
    FRACTION_BITS,
    GUEST_FRAMES,
    HEAVY_SHARE,
    JOIN_SLACK,
    LEAST_GATE,
    NO_ID,
    ONE,
    PAIR_SHAPE,
    REACH,
    SETTLED_AGE,
    SHARE_SLACK,
    STRANGER_DOUBT,
    UPRIGHT_SHAPE,
    Settings,
    X,
    Y,
)


@kernel
def meet_along(one: np.void, other: np.void, axis: int) -> bool:
    return 2 * overlap(one, other, axis) >= min(size(one, axis), size(other, axis))


@kernel
def meet(one: np.void, other: np.void) -> bool:
    """Whether, along both axes, two boxes overlap by half of the shorter."""
    return meet_along(one, other, X) and meet_along(one, other, Y)


@kernel
def lies_in(one: np.void, other: np.void) -> bool:
    """Whether, along both axes, half of one box is within a pixel of the other."""
    return 2 * (overlap(one, other, X) + ONE) >= size(one, X) and 2 * (overlap(one, other, Y) + ONE) >= size(one, Y)


@kernel
def distance_if_united(one: np.void, other: np.void, target: np.void) -> int:
    """From the box around two to a third."""
    way = 0
    for axis in range(2):
        way += abs(min(one["low"][axis], other["low"][axis]) - target["low"][axis])
        way += abs(max(one["high"][axis], other["high"][axis]) - target["high"][axis])
    return way


@kernel
def unite(box: np.void, other: np.void) -> None:
    for axis in range(2):
        box["low"][axis] = min(box["low"][axis], other["low"][axis])
        box["high"][axis] = max(box["high"][axis], other["high"][axis])


@kernel
def density_of(layer: Layer, box: np.void, spikes: int, cells: int) -> int:
    """Spikes per pixel of the cells that fired, so that the empty inside of a large outline does not count."""
    width, height = size(box, X) >> FRACTION_BITS, size(box, Y) >> FRACTION_BITS
    outline = (width + DENSITY_MARGIN_PX) * (height + DENSITY_MARGIN_PX)
    return spikes * ONE // min(cells * layer.stride * layer.stride, outline)


@kernel
def is_jump(box: np.void, misfit: int) -> bool:
    return misfit > FIT_DISTANCE + share_of(girth(box), FIT_SHARE)


@kernel
def drift(track: np.void, axis: int) -> int:
    """How far a track has coasted since it went missing."""
    return min(track["unseen"], COAST_FRAMES) * track["velocity"][axis] if track["unseen"] > 1 else 0


@kernel
def open_gate(track: np.void) -> None:
    """A missing object may have gone on or stopped, so its gate spans both."""
    box, gate = track["box"], track["seen"]
    doubt = ONE if track["age"] < 2 else 0
    for axis in range(2):
        reach, coasted = max(REACH, (LEAST_GATE - size(box, axis)) >> 1) + doubt, drift(track, axis)
        gate["low"][axis] = box["low"][axis] - reach - max(coasted, 0)
        gate["high"][axis] = box["high"][axis] + reach - min(coasted, 0)
    track["piece"], track["overlap"] = NONE, NONE


@kernel
def choose_pieces(layer: Layer, state: State) -> None:
    """Each track takes the piece that overlaps its gate most."""
    totals, tracks = state.totals[0], state.tracks
    for index in range(totals["track_count"]):
        open_gate(tracks[index])
        index_box(layer, state.strips, index, tracks[index]["seen"])
    for place in range(totals["piece_count"]):
        box = state.pieces[state.heap[place]]["box"]
        for entry in range(find_near(layer, state.strips, totals["track_count"], box, state.near)):
            track = tracks[state.near[entry]]
            if meet(box, track["seen"]):
                common = overlap(box, track["seen"], X) + overlap(box, track["seen"], Y)
                if common > track["overlap"]:
                    track["piece"], track["overlap"] = state.heap[place], common


@kernel
def claim_piece(layer: Layer, track: np.void, index: int, piece: np.void) -> None:
    """The track that fits a piece best owns it. One that has never been shown must fit much better."""
    misfit = distance(track["box"], piece["box"])
    if track["id"] == NO_ID:
        density = density_of(layer, piece["box"], piece["spikes"], piece["cells"])
        if is_jump(track["box"], misfit) and EVIDENCE_FRAMES * density > DENSER_RATIO * track["density"]:
            track["piece"], track["life"] = NONE, NONE  # it followed clutter, into which an object has come
            return
        misfit += share_of(misfit, STRANGER_DOUBT)
    if piece["owner"] == NONE or misfit < piece["misfit"]:
        piece["owner"], piece["misfit"], piece["hull"] = index, misfit, track["box"]


@kernel
def is_settled(track: np.void) -> bool:
    return track["id"] != NO_ID and track["age"] >= SETTLED_AGE


@kernel
def share_piece(guest: np.void, owner: np.void, piece: np.void) -> bool:
    """Two settled tracks share a piece, unless one is long gone, or it fits both much worse than the owner alone."""
    if not is_settled(guest) or not is_settled(owner) or guest["unseen"] > GUEST_FRAMES:
        return False
    together = distance_if_united(piece["hull"], guest["box"], piece["box"])
    if together > distance(piece["hull"], piece["box"]) + SHARE_SLACK:
        return False
    unite(piece["hull"], guest["box"])
    piece["is_shared"] = True
    return True


@kernel
def settle_claims(layer: Layer, state: State) -> None:
    """A track that is refused its piece ends, or if it is settled, only ages faster."""
    tracks, track_count, room = state.tracks, state.totals[0]["track_count"], layer.max_objects
    for index in range(track_count):
        if tracks[index]["piece"] != NONE:
            claim_piece(layer, tracks[index], index, state.pieces[tracks[index]["piece"]])
    for index in range(track_count):
        track = tracks[index]
        if track["piece"] == NONE or state.pieces[track["piece"]]["owner"] != index:
            if not room:
                track["piece"], track["life"] = NONE, NONE
            elif track["piece"] != NONE:
                piece = state.pieces[track["piece"]]
                if not share_piece(track, tracks[piece["owner"]], piece):
                    track["piece"], track["life"] = NONE, track["life"] - 1 if is_settled(track) else NONE
            room -= track["life"] >= 0
        if track["piece"] != NONE:
            piece = state.pieces[track["piece"]]
            track["seen"], track["spikes"], track["cells"] = piece["box"], piece["spikes"], piece["cells"]


@kernel
def is_second_object(settings: Settings, track: np.void, piece: np.void) -> bool:
    """Whether a piece is too heavy to be a scrap. But a walker is upright both without a heavy part and with it."""
    seen, box = track["seen"], piece["box"]
    width = size(seen, X) + size(box, X) - overlap(seen, box, X)
    height = size(seen, Y) + size(box, Y) - overlap(seen, box, Y)
    is_heavy = piece["spikes"] >= settings.min_spikes and piece["spikes"] * ONE >= track["spikes"] * HEAVY_SHARE
    is_walker = size(seen, X) * ONE <= size(seen, Y) * UPRIGHT_SHAPE and width * ONE <= height * PAIR_SHAPE
    return is_heavy and not is_walker


@kernel
def join_piece(layer: Layer, settings: Settings, state: State, piece: np.void) -> None:
    """Adds a piece that no track chose to the first that it lies in. A sure second object joins for one frame only."""
    box = piece["box"]
    for entry in range(find_near(layer, state.strips, state.totals[0]["track_count"], box, state.near)):
        track = state.tracks[state.near[entry]]
        if not track["spikes"] or not lies_in(box, track["box"]):
            continue
        seen, is_shared = track["seen"], state.pieces[track["piece"]]["is_shared"]
        if not is_shared and distance_if_united(seen, box, track["box"]) > distance(seen, track["box"]) + JOIN_SLACK:
            continue
        if is_second_object(settings, track, piece):
            track["is_split"] = True
            if track["was_split"] and not piece["is_doubtful"]:
                break
        if not is_shared:
            unite(seen, box)
            track["spikes"] += piece["spikes"]
            track["cells"] += piece["cells"]
        piece["owner"] = state.near[entry]
        break


@kernel
def match_pieces(layer: Layer, settings: Settings, state: State) -> None:
    """Leaves each track with what was seen of it, and each new object's piece with no owner."""
    choose_pieces(layer, state)
    settle_claims(layer, state)
    for place in range(state.totals[0]["piece_count"]):
        piece = state.pieces[state.heap[place]]
        if piece["owner"] == NONE:
            join_piece(layer, settings, state, piece)
