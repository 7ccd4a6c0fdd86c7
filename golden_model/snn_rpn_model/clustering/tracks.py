"""Each piece is weighed against what earlier frames showed at its place.

A track is one object's box, velocity and evidence. It steadies the box of a faint object, keeps two walkers apart
while they cross, and tells a faint object, which travels, from foliage and noise, which stay.

Boxes that meet share a strip of the sensor along each axis. An index of the strips spares weighing all against all.
"""

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.branchless import lowest_bit
from snn_rpn_model.clustering.state import NONE, SET_BITS, Layer, State, is_upright, kernel, sensor_px
from snn_rpn_model.spec.clustering import (
    EVIDENCE_FRAMES,
    FIRST_EVIDENCE_FRAMES,
    FIT_SHIFT,
    FRACTION_BITS,
    FULL_SCORE,
    LIFE_PER_SIGHTING,
    LIFE_TO_SHARE,
    MAX_ID,
    NO_ID,
    ONE,
    OUTWARD_SHIFT,
    PAIR_HEIGHT,
    PAIR_WIDTH,
    SMEAR_SHIFT,
    STRIPS,
    STRONG_FITS,
    STRONG_STRIDES,
    TRUSTED_FRAMES,
    VELOCITY_SHIFT,
    WAKE_RATIO,
    Settings,
    X,
    Y,
)


@kernel
def size(box: np.void, axis: int) -> int:
    return box["high"][axis] - box["low"][axis]


@kernel
def meet_along(one: np.void, other: np.void, axis: int) -> bool:
    overlap = min(one["high"][axis], other["high"][axis]) - max(one["low"][axis], other["low"][axis])
    return 2 * overlap >= min(size(one, axis), size(other, axis))


@kernel
def meet(one: np.void, other: np.void) -> bool:
    """Whether, along both axes, two boxes overlap by half of the shorter."""
    return meet_along(one, other, X) and meet_along(one, other, Y)


@kernel
def distance(one: np.void, other: np.void) -> int:
    """How far the four edges of one box are from another's, in all."""
    across = abs(one["low"][X] - other["low"][X]) + abs(one["high"][X] - other["high"][X])
    return across + abs(one["low"][Y] - other["low"][Y]) + abs(one["high"][Y] - other["high"][Y])


@kernel
def strip_at(layer: Layer, position: int, axis: int) -> int:
    return min(max(position, 0) >> layer.strip_shifts[axis], STRIPS - 1)


@kernel
def index_box(layer: Layer, strips: NDArray, entry: int, box: np.void, reach: int) -> None:
    """Enters a box, grown by `reach` on every side. Entries come in order, and entry 0 starts a new index."""
    which, bit = np.uint64(entry // SET_BITS), np.uint64(1) << np.uint64(entry % SET_BITS)
    for axis in range(2):
        if entry % SET_BITS == 0:
            for strip in range(STRIPS):
                strips[which, axis, strip] = 0
        first, last = strip_at(layer, box["low"][axis] - reach, axis), strip_at(layer, box["high"][axis] + reach, axis)
        for strip in range(np.uint64(first), np.uint64(last + 1)):
            strips[which, axis, strip] |= bit


@kernel
def in_strips(strips: NDArray, which: int, axis: int, first: int, last: int) -> np.uint64:
    """The entries of one set that touch any of these strips."""
    bits = strips[which, axis, np.uint64(first)] | strips[which, axis, np.uint64(last)]
    strip = first + 1
    while strip < last:
        bits |= strips[which, axis, np.uint64(strip)]
        strip += 1
    return bits


@kernel
def find_near(layer: Layer, strips: NDArray, entries: int, box: np.void, near: NDArray) -> int:
    """Lists, in order, the entries that may meet a box. Gives their number."""
    left, right = strip_at(layer, box["low"][X], X), strip_at(layer, box["high"][X], X)
    top, bottom = strip_at(layer, box["low"][Y], Y), strip_at(layer, box["high"][Y], Y)
    count = 0
    for which in range((entries + SET_BITS - 1) // SET_BITS):
        bits = in_strips(strips, which, X, left, right) & in_strips(strips, which, Y, top, bottom)
        while bits:
            near[np.uint64(count)] = which * SET_BITS + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            count += 1
    return count


@kernel
def keep_track(tracks: NDArray, count: int, index: int) -> int:
    """Appends the track at `index` to the `count` that stay."""
    if index != count:
        tracks[count] = tracks[index]
    return count + 1


@kernel
def predict_tracks(tracks: NDArray, track_count: int, frames: int) -> int:
    """Moves the tracks on, and ends those that do not live that long. Gives the number left."""
    count = 0
    for index in range(track_count):
        track = tracks[index]
        if track["life"] < frames:
            continue
        track["life"] -= frames
        track["trusted_frames"] = max(track["trusted_frames"] - frames, 0)
        if frames > 1 or not track["spikes"]:
            track["fits"] = 0
        track["spikes"] = 0
        for axis in range(2):
            track["box"]["low"][axis] += frames * track["velocity"][axis]
            track["box"]["high"][axis] += frames * track["velocity"][axis]
        count = keep_track(tracks, count, index)
    return count


@kernel
def give_to_track(tracks: NDArray, near: NDArray, near_count: int, piece: np.void) -> bool:
    """Gives the piece to the nearest track that it meets and that is free, if there is one."""
    nearest, shortest = NONE, 0
    for place in range(near_count):
        index = near[place]
        track = tracks[index]
        if not track["spikes"] and meet(piece["box"], track["box"]):
            way = distance(piece["box"], track["box"])
            if nearest == NONE or way < shortest:
                nearest, shortest = index, way
    if nearest != NONE:
        tracks[nearest]["seen"], tracks[nearest]["spikes"] = piece["box"], piece["spikes"]
    return nearest != NONE


@kernel
def join_to_track(tracks: NDArray, near: NDArray, near_count: int, piece: np.void) -> bool:
    """Adds the piece to that of the first track that it meets, if that is upright both without it and with it.

    Noise or a plain coat breaks one walker into parts. Two cars in a column are not upright one by one.
    """
    box = piece["box"]
    for place in range(near_count):
        track = tracks[near[place]]
        seen = track["seen"]
        if not track["spikes"] or not is_upright(size(seen, X), size(seen, Y)) or not meet(box, track["box"]):
            continue
        left, right = min(seen["low"][X], box["low"][X]), max(seen["high"][X], box["high"][X])
        top, bottom = min(seen["low"][Y], box["low"][Y]), max(seen["high"][Y], box["high"][Y])
        if is_upright(right - left, bottom - top):
            seen["low"][X], seen["low"][Y], seen["high"][X], seen["high"][Y] = left, top, right, bottom
            track["spikes"] += piece["spikes"]
            return True
    return False


@kernel
def is_walker(track: np.void) -> bool:
    return track["life"] >= LIFE_TO_SHARE and is_upright(size(track["box"], X), size(track["box"], Y))


@kernel
def shift_of(track: np.void, other: np.void, axis: int, low: int, high: int) -> int:
    """That of the edge of a shared piece which is the track's own, given how far both edges have moved."""
    owns_low = track["box"]["low"][axis] < other["box"]["low"][axis]
    owns_high = track["box"]["high"][axis] > other["box"]["high"][axis]
    if owns_low == owns_high:
        return (low + high) >> 1
    return low if owns_low else high


@kernel
def share_piece(host: np.void, guest: np.void) -> bool:
    """Divides the host's piece between two walkers, if it fits the two better than the host alone."""
    seen, one, other = host["seen"], host["box"], guest["box"]
    # How far each edge of the piece is from that of the box around both.
    low = (seen["low"][X] - min(one["low"][X], other["low"][X]), seen["low"][Y] - min(one["low"][Y], other["low"][Y]))
    high = (
        seen["high"][X] - max(one["high"][X], other["high"][X]),
        seen["high"][Y] - max(one["high"][Y], other["high"][Y]),
    )
    if abs(low[X]) + abs(high[X]) + abs(low[Y]) + abs(high[Y]) >= host["misfit"]:
        return False

    # Each keeps its size, and moves with the edge of the piece that is its own.
    for axis in range(2):
        host_shift = shift_of(host, guest, axis, low[axis], high[axis])
        guest_shift = shift_of(guest, host, axis, low[axis], high[axis])
        host["seen"]["low"][axis] = one["low"][axis] + host_shift
        host["seen"]["high"][axis] = one["high"][axis] + host_shift
        guest["seen"]["low"][axis] = other["low"][axis] + guest_shift
        guest["seen"]["high"][axis] = other["high"][axis] + guest_shift
    host["spikes"] = guest["spikes"] = (host["spikes"] + 1) >> 1
    host["may_host"] = False
    return True


@kernel
def survives(
    settings: Settings, track: np.void, tracks: NDArray, hosts: NDArray, near: NDArray, near_count: int
) -> bool:
    """A track that got no piece waits, or shares the piece that covers it, or else ends."""
    may_share = is_walker(track) and track["evidence"] >= EVIDENCE_FRAMES * settings.min_spikes
    covered = False
    for place in range(near_count):
        host = tracks[hosts[near[place]]]
        if meet(host["seen"], track["box"]):
            if may_share and host["may_host"] and share_piece(host, track):
                return True
            covered = True
    return not covered


@kernel
def settle_unseen(layer: Layer, settings: Settings, state: State, track_count: int) -> int:
    """Ends the tracks that got no piece and do not survive. Gives the number left."""
    tracks, hosts, strips, near = state.tracks, state.hosts, state.strips, state.near
    host_count = 0
    for index in range(track_count):
        track = tracks[index]
        if track["spikes"]:
            narrow = PAIR_HEIGHT * size(track["seen"], X) < PAIR_WIDTH * size(track["seen"], Y)
            track["may_host"] = is_walker(track) and narrow
            if track["may_host"]:  # a share of its piece would lie within the misfit of its box
                track["misfit"] = distance(track["seen"], track["box"])
                index_box(layer, strips, host_count, track["box"], track["misfit"])
            else:
                index_box(layer, strips, host_count, track["seen"], 0)
            hosts[host_count] = index
            host_count += 1
    # Hosts are known by their indices, so no track moves until all are judged.
    room = layer.max_objects
    for index in range(track_count):
        track = tracks[index]
        if track["spikes"]:
            continue
        near_count = find_near(layer, strips, host_count, track["box"], near)
        if room and survives(settings, track, tracks, hosts, near, near_count):
            room -= 1
        else:
            track["life"] = NONE
    count = 0
    for index in range(track_count):
        if tracks[index]["life"] != NONE:
            count = keep_track(tracks, count, index)
    return count


@kernel
def update_track(layer: Layer, settings: Settings, track: np.void) -> None:
    spikes, box = track["spikes"], track["box"]
    track["evidence"] += spikes - track["evidence"] // EVIDENCE_FRAMES
    track["life"] = min(track["life"] + LIFE_PER_SIGHTING, settings.memory_frames)
    does_fit = distance(track["seen"], box) <= (size(box, X) + size(box, Y)) >> FIT_SHIFT
    track["fits"] = min(track["fits"] + 1, STRONG_FITS) if does_fit else 0
    # A few spikes show only part of an object, so they move an edge outwards more readily than inwards.
    inwards = spikes * ONE // (spikes + settings.steady_spikes)
    outwards = inwards + ((ONE - inwards) >> OUTWARD_SHIFT)
    journey = 0
    for axis in range(2):
        low_step = track["seen"]["low"][axis] - box["low"][axis]
        high_step = track["seen"]["high"][axis] - box["high"][axis]
        low_step = (low_step * (inwards if low_step > 0 else outwards)) >> FRACTION_BITS
        high_step = (high_step * (inwards if high_step < 0 else outwards)) >> FRACTION_BITS
        box["low"][axis] += low_step
        box["high"][axis] += high_step
        track["velocity"][axis] += (low_step + high_step + (1 << VELOCITY_SHIFT) // 2) >> VELOCITY_SHIFT
        # Both edges must go the same way: a box that only grows has not travelled.
        low_way = box["low"][axis] - track["start"]["low"][axis]
        high_way = box["high"][axis] - track["start"]["high"][axis]
        journey = max(journey, min(low_way, high_way), -max(low_way, high_way))
    if journey >= settings.travel_px * ONE and track["life"] == settings.memory_frames:
        track["trusted_frames"] = TRUSTED_FRAMES
        track["start"] = box
    has_travelled = track["trusted_frames"] > 0 or journey >= STRONG_STRIDES * layer.stride * ONE
    track["is_strong"] = has_travelled and track["fits"] == STRONG_FITS


@kernel
def begin_track(settings: Settings, track: np.void, piece: np.void) -> None:
    track["box"] = track["start"] = piece["box"]
    track["velocity"][X] = track["velocity"][Y] = 0
    track["id"] = NO_ID
    track["spikes"] = piece["spikes"]
    track["evidence"] = piece["spikes"] * FIRST_EVIDENCE_FRAMES
    track["life"] = min(LIFE_PER_SIGHTING, settings.memory_frames)
    track["trusted_frames"] = 0
    track["fits"], track["is_strong"] = 0, False


@kernel
def whole_pixels(layer: Layer, track: np.void, axis: int) -> tuple[int, int]:
    """The start and the size of the box along one axis, within the sensor."""
    box = track["box"]
    # Spikes mark the whole way that it went in the frame.
    smear = min(abs(track["velocity"][axis]), size(box, axis)) >> SMEAR_SHIFT
    start = max((box["low"][axis] + smear + ONE // 2) >> FRACTION_BITS, 0)
    stop = min((box["high"][axis] - smear + ONE // 2) >> FRACTION_BITS, sensor_px(layer, axis))
    return start, max(stop - start, 0)


@kernel
def report_box(layer: Layer, settings: Settings, track: np.void, totals: np.void, box: np.void) -> bool:
    """Fills in the box, and tells whether it is to be shown. If not, it counts for the rule that rejects it."""
    rejected = totals["rejected"]
    evidence, enough = track["evidence"], EVIDENCE_FRAMES * settings.min_spikes
    if not track["spikes"]:
        return False
    if evidence < enough and not track["trusted_frames"]:
        rejected["min_spikes"] += 1
        rejected["min_spikes_strong"] += track["is_strong"]
        return False
    if WAKE_RATIO * EVIDENCE_FRAMES * track["spikes"] < evidence:
        rejected["wake"] += 1
        return False
    box["x"], box["w"] = whole_pixels(layer, track, X)
    box["y"], box["h"] = whole_pixels(layer, track, Y)
    area = box["w"] * box["h"]
    if area < max(settings.min_area, 1):
        rejected["min_area"] += 1
        rejected["min_area_strong"] += track["is_strong"]
        return False
    if evidence < EVIDENCE_FRAMES * ((area * settings.min_density) >> FRACTION_BITS) and not track["trusted_frames"]:
        rejected["min_density"] += 1
        rejected["min_density_strong"] += track["is_strong"]
        return False
    box["score"] = FULL_SCORE * evidence // (evidence + enough)
    if track["id"] == NO_ID:
        track["id"] = totals["last_id"] = totals["last_id"] + 1 if totals["last_id"] < MAX_ID else 1
    box["id"], box["vx"], box["vy"] = track["id"], track["velocity"][X], track["velocity"][Y]
    return True


@kernel
def follow_pieces(layer: Layer, settings: Settings, state: State, frame: int, boxes: NDArray) -> int:
    """Weighs the sorted pieces against the tracks. Fills in the boxes, oldest track first, and gives their number."""
    totals, tracks, near = state.totals[0], state.tracks, state.near
    track_count = predict_tracks(tracks, totals["track_count"], frame - totals["frame"])
    for index in range(track_count):
        index_box(layer, state.strips, index, tracks[index]["box"], 0)
    for place in range(totals["piece_count"]):
        piece = state.pieces[state.heap[place]]
        near_count = find_near(layer, state.strips, track_count, piece["box"], near)
        if give_to_track(tracks, near, near_count, piece) or join_to_track(tracks, near, near_count, piece):
            piece["spikes"] = 0
    track_count = settle_unseen(layer, settings, state, track_count)
    for index in range(track_count):
        if tracks[index]["spikes"]:
            update_track(layer, settings, tracks[index])
    for place in range(totals["piece_count"]):
        piece = state.pieces[state.heap[place]]
        if piece["spikes"]:
            begin_track(settings, tracks[track_count], piece)
            track_count += 1
    totals["track_count"], totals["frame"] = track_count, frame
    count = 0
    for index in range(track_count):
        count += report_box(layer, settings, tracks[index], totals, boxes[count])
    return count
