"""Each piece is weighed against what earlier frames showed at its place.

A track is one object's box, velocity and evidence. It steadies the box of a faint object, keeps two walkers apart
while they cross, and tells a faint object, which travels, from foliage and noise, which stay.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from snn_rpn_model.clustering.pieces import FRACTION_BITS, ONE, X, Y, is_upright
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import BOX, Boxes

NONE = -1
EVIDENCE_FRAMES = 4
LIFE_PER_SIGHTING = 2  # in frames: a track must be seen in over half of them to gain life, which noise is not
LIFE_TO_SHARE = 4
TRAVEL_FRAMES = 128  # for which a journey vouches for a track, so that a walker may stand still
TRACK = np.dtype(
    [
        ("low", np.int32, 2),  # its corners, as in a piece
        ("high", np.int32, 2),
        ("velocity", np.int32, 2),  # per frame
        ("start_low", np.int32, 2),  # where its present journey began
        ("start_high", np.int32, 2),
        ("seen_low", np.int32, 2),  # this frame's piece, if `spikes` is not 0
        ("seen_high", np.int32, 2),
        ("spikes", np.int32),
        ("evidence", np.int32),  # a running mean of `spikes` when seen, times EVIDENCE_FRAMES
        ("life", np.int32),  # frames that it may still go unseen
        ("vouched", np.int32),  # frames for which its last journey still counts
    ],
    align=True,
)


class TrackCodes(NamedTuple):
    sensor: tuple[int, int]
    most_pieces: int  # in a frame, the heaviest; as many tracks again may be without a piece of their own
    most_life: int
    steady_spikes: int
    travel: int  # in 1/ONE pixels
    min_spikes: int
    min_density: int  # out of `ONE`
    min_area: int


def track_codes(config: Config) -> TrackCodes:
    return TrackCodes(
        sensor=(config.width, config.height),
        most_pieces=max(config.x.neurons * config.y.neurons // 20, 60),
        most_life=config.memory_frames,
        steady_spikes=config.steady_spikes,
        travel=config.travel_px * ONE,
        min_spikes=config.min_spikes,
        min_density=round(config.min_density * ONE),
        min_area=max(config.min_area, 1),
    )


class Tracker:
    def __init__(self, config: Config) -> None:
        self._codes = track_codes(config)
        self._tracks = np.zeros(2 * self._codes.most_pieces, TRACK)
        self._count = 0
        self._frame = 0

    def feed(self, pieces: NDArray[np.void]) -> Boxes:
        """Takes whole frames. A frame's boxes come oldest track first."""
        boxes = np.empty(2 * len(pieces) + 1, BOX)  # two tracks may share a piece
        total, self._count, self._frame = _follow(pieces, self._tracks, self._count, self._frame, self._codes, boxes)
        return boxes[:total].copy()


@njit(cache=True, nogil=True)
def _follow(
    pieces: NDArray, tracks: NDArray, count: int, frame: int, codes: TrackCodes, boxes: Boxes
) -> tuple[int, int, int]:
    start = total = 0
    while start < len(pieces):
        stop = start
        while stop < len(pieces) and pieces[stop]["frame"] == pieces[start]["frame"]:
            stop += 1
        heaviest = start + np.argsort(-pieces["spikes"][start:stop], kind="mergesort")[: codes.most_pieces]
        count = _predict(tracks[:count], pieces[start]["frame"] - frame)
        frame, start = pieces[start]["frame"], stop

        strangers = [index for index in heaviest if not _claim(pieces[index], tracks[:count], codes)]
        count = _settle_unseen(tracks[:count], codes)
        for track in tracks[:count]:
            _update(track, codes)
        for index in strangers:
            _begin(tracks[count], pieces[index], codes)
            count += 1
        for track in tracks[:count]:
            boxes[total]["frame"] = frame
            total += _report(track, codes, boxes[total])
    return total, count, frame


@njit(cache=True)
def _predict(tracks: NDArray, frames: int) -> int:
    """Moves the tracks on, and gives the number that live that long."""
    count = 0
    for track in tracks:
        if track["life"] >= frames:
            track["life"] -= frames
            track["vouched"] = max(track["vouched"] - frames, 0)
            track["spikes"] = 0
            for axis in (X, Y):
                track["low"][axis] += frames * track["velocity"][axis]
                track["high"][axis] += frames * track["velocity"][axis]
            tracks[count] = track
            count += 1
    return count


@njit(cache=True, inline="always")
def _meet(low: NDArray, high: NDArray, track: np.void) -> bool:
    """Whether, along both axes, a box and a track overlap by half of the shorter."""
    for axis in (X, Y):
        overlap = min(high[axis], track["high"][axis]) - max(low[axis], track["low"][axis])
        if 2 * overlap < min(high[axis] - low[axis], track["high"][axis] - track["low"][axis]):
            return False
    return True


@njit(cache=True, inline="always")
def _distance(low: NDArray, high: NDArray, track: np.void) -> int:
    """How far the four edges of a box are from a track's, in all."""
    across = abs(low[X] - track["low"][X]) + abs(high[X] - track["high"][X])
    return across + abs(low[Y] - track["low"][Y]) + abs(high[Y] - track["high"][Y])


@njit(cache=True)
def _claim(piece: np.void, tracks: NDArray, codes: TrackCodes) -> bool:
    """Gives the piece to the nearest track that it meets and that is free, if there is one."""
    nearest, least = NONE, 0
    for index, track in enumerate(tracks):
        if not track["spikes"] and _meet(piece["low"], piece["high"], track):
            distance = _distance(piece["low"], piece["high"], track)
            if nearest == NONE or distance < least:
                nearest, least = index, distance
    if nearest == NONE:
        return False
    track = tracks[nearest]
    for axis in (X, Y):
        track["seen_low"][axis], track["seen_high"][axis] = piece["low"][axis], piece["high"][axis]
    track["spikes"] = piece["spikes"]
    return True


@njit(cache=True)
def _settle_unseen(tracks: NDArray, codes: TrackCodes) -> int:
    """A track that got no piece waits, or shares the piece that covers it, or else ends. Gives the number left."""
    kept = tracks["spikes"] > 0
    hosts, unshared = np.flatnonzero(kept), kept.copy()
    room = codes.most_pieces
    for index, track in enumerate(tracks):
        if kept[index] or not room:
            continue
        covered = shares = False
        for host in hosts:
            if not shares and _meet(tracks[host]["seen_low"], tracks[host]["seen_high"], track):
                covered, shares = True, unshared[host] and _share(tracks[host], track, codes)
                unshared[host] &= not shares
        kept[index] = shares or not covered
        room -= kept[index]
    left = np.flatnonzero(kept)
    for place, source in enumerate(left):
        tracks[place] = tracks[source]
    return len(left)


@njit(cache=True)
def _share(host: np.void, guest: np.void, codes: TrackCodes) -> bool:
    """Divides the host's piece between two tracks, if it looks like two walkers who have met."""
    low, high = host["seen_low"], host["seen_high"]
    if 2 * (high[X] - low[X]) >= 3 * (high[Y] - low[Y]) or guest["evidence"] < EVIDENCE_FRAMES * codes.min_spikes:
        return False
    for track in (host, guest):
        upright = is_upright(track["high"][X] - track["low"][X], track["high"][Y] - track["low"][Y])
        if not upright or track["life"] < LIFE_TO_SHARE:
            return False
    distance_to_both = 0
    for axis in (X, Y):
        distance_to_both += abs(low[axis] - min(host["low"][axis], guest["low"][axis]))
        distance_to_both += abs(high[axis] - max(host["high"][axis], guest["high"][axis]))
    if distance_to_both >= _distance(low, high, host):
        return False

    # Each keeps its size, and moves with the edge of the piece that is its own.
    for axis in (X, Y):
        low_shift = low[axis] - min(host["low"][axis], guest["low"][axis])
        high_shift = high[axis] - max(host["high"][axis], guest["high"][axis])
        for track, other in ((host, guest), (guest, host)):
            owns_low, owns_high = track["low"][axis] < other["low"][axis], track["high"][axis] > other["high"][axis]
            shift = (low_shift + high_shift) >> 1 if owns_low == owns_high else low_shift if owns_low else high_shift
            track["seen_low"][axis], track["seen_high"][axis] = track["low"][axis] + shift, track["high"][axis] + shift
    host["spikes"] = guest["spikes"] = (host["spikes"] + 1) >> 1
    return True


@njit(cache=True)
def _update(track: np.void, codes: TrackCodes) -> None:
    spikes = track["spikes"]
    if not spikes:
        return
    track["evidence"] += spikes - track["evidence"] // EVIDENCE_FRAMES
    track["life"] = min(track["life"] + LIFE_PER_SIGHTING, codes.most_life)
    # A few spikes show only part of an object, so they move an edge outwards more readily than inwards.
    inwards = spikes * ONE // (spikes + codes.steady_spikes)
    outwards = inwards + (ONE - inwards) // 4
    journey = 0
    for axis in (X, Y):
        low_step = track["seen_low"][axis] - track["low"][axis]
        high_step = track["seen_high"][axis] - track["high"][axis]
        low_step = (low_step * (inwards if low_step > 0 else outwards)) >> FRACTION_BITS
        high_step = (high_step * (inwards if high_step < 0 else outwards)) >> FRACTION_BITS
        track["low"][axis] += low_step
        track["high"][axis] += high_step
        track["velocity"][axis] += (low_step + high_step + 4) >> 3  # a quarter of the centre's step
        # Both edges must go the same way: a box that only grows has not travelled.
        low_way = track["low"][axis] - track["start_low"][axis]
        high_way = track["high"][axis] - track["start_high"][axis]
        journey = max(journey, min(low_way, high_way), -max(low_way, high_way))
    if journey >= codes.travel and track["life"] == codes.most_life:
        track["vouched"] = TRAVEL_FRAMES
        _start_journey(track)


@njit(cache=True)
def _begin(track: np.void, piece: np.void, codes: TrackCodes) -> None:
    for axis in (X, Y):
        track["low"][axis], track["high"][axis], track["velocity"][axis] = piece["low"][axis], piece["high"][axis], 0
    _start_journey(track)
    track["spikes"], track["evidence"] = piece["spikes"], piece["spikes"] * EVIDENCE_FRAMES // 2
    track["life"], track["vouched"] = min(LIFE_PER_SIGHTING, codes.most_life), 0


@njit(cache=True)
def _start_journey(track: np.void) -> None:
    for axis in (X, Y):
        track["start_low"][axis], track["start_high"][axis] = track["low"][axis], track["high"][axis]


@njit(cache=True)
def _report(track: np.void, codes: TrackCodes, box: np.void) -> bool:
    """Fills in the box, and tells whether it is to be shown."""
    evidence = track["evidence"]
    # Far fewer spikes than usual are the wake of an object that has gone.
    if not track["spikes"] or 4 * EVIDENCE_FRAMES * track["spikes"] < evidence:
        return False
    box["x"], box["w"] = _whole_pixels(track, X, codes)
    box["y"], box["h"] = _whole_pixels(track, Y, codes)
    area = box["w"] * box["h"]
    enough = EVIDENCE_FRAMES * codes.min_spikes
    box["score"] = 100 * evidence // (evidence + enough) / 100
    strong = evidence >= max(enough, EVIDENCE_FRAMES * ((area * codes.min_density) >> FRACTION_BITS))
    return area >= codes.min_area and (strong or track["vouched"] > 0)


@njit(cache=True)
def _whole_pixels(track: np.void, axis: int, codes: TrackCodes) -> tuple[int, int]:
    """The start and the size of the box along one axis, within the sensor."""
    low, high = track["low"][axis], track["high"][axis]
    smear = min(abs(track["velocity"][axis]), high - low) >> 2  # spikes mark the whole way that it went in the frame
    start = max((low + smear + ONE // 2) >> FRACTION_BITS, 0)
    stop = min((high - smear + ONE // 2) >> FRACTION_BITS, codes.sensor[axis])
    return start, max(stop - start, 0)
