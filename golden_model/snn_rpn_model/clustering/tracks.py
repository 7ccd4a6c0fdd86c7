"""A track is one object's box, velocity and evidence. Each frame moves it on, and then corrects it by its pieces.

It also tells an object, which makes journeys, from foliage and noise, which stay or jump about.
"""

import numpy as np

from snn_rpn_model.clustering.matching import density_of, drift, is_jump, match_pieces
from snn_rpn_model.clustering.state import (
    NONE,
    Layer,
    State,
    clamp,
    distance,
    girth,
    has_travelled,
    kernel,
    sensor_px,
    share_of,
    size,
)
from snn_rpn_model.spec.clustering import (
    BORDER_FRAMES,
    COAST_FRAMES,
    EVIDENCE_FRAMES,
    FIRST_EVIDENCE_FRAMES,
    GROW_BOOST,
    GROW_GAIN,
    JOURNEY_FITS,
    JOURNEY_GIRTH,
    JOURNEY_WOBBLE,
    LIFE_PER_SIGHTING,
    MOST_RESIZE,
    MOVE_BOOST,
    NO_ID,
    ONE,
    PAST_SHARE,
    SETTLED_AGE,
    SHARED_STEP,
    SHARED_VELOCITY_GAIN,
    SHORT_LIFE,
    SHRINK_GAIN,
    STRONG_STRIDES,
    TRUSTED_FRAMES,
    UNSEEN,
    VELOCITY_GAIN,
    WOBBLE_FRAMES,
    Settings,
    X,
    Y,
)


@kernel
def predict_track(layer: Layer, track: np.void, frames: int) -> bool:
    """Moves a track on, and tells whether it lives that long. One that goes missing at the border has left."""
    if track["life"] < frames:
        return False
    box, steps = track["box"], min(track["unseen"] + frames, COAST_FRAMES) - min(track["unseen"], COAST_FRAMES)
    for axis in range(2):
        box["low"][axis] = max(box["low"][axis] + steps * track["velocity"][axis], 0)
        box["high"][axis] = min(box["high"][axis] + steps * track["velocity"][axis], sensor_px(layer, axis) * ONE)
    track["life"] -= frames
    track["unseen"] += frames
    track["since_journey"] = min(track["since_journey"] + frames, TRUSTED_FRAMES)
    track["spikes"], track["was_split"], track["is_split"] = 0, track["is_split"], False
    has_left = track["is_at_border"] and track["unseen"] > BORDER_FRAMES
    return size(box, X) > 0 and size(box, Y) > 0 and not has_left


@kernel
def keep_track(state: State, count: int, index: int) -> int:
    """Appends the track at `index` to the `count` that stay."""
    if index != count:
        state.tracks[count] = state.tracks[index]
    return count + 1


@kernel
def predict_tracks(layer: Layer, state: State, frames: int) -> None:
    count = 0
    for index in range(state.totals[0]["track_count"]):
        if predict_track(layer, state.tracks[index], frames):
            count = keep_track(state, count, index)
    state.totals[0]["track_count"] = count


@kernel
def shift_box(box: np.void, axis: int, step: int) -> None:
    box["low"][axis] += step
    box["high"][axis] += step


@kernel
def follow_shared(track: np.void, hull: np.void) -> None:
    """A track that shares a piece keeps its size, and moves with the piece's edges that are its own."""
    box, seen = track["box"], track["seen"]
    for axis in range(2):
        low, high = seen["low"][axis] - box["low"][axis], seen["high"][axis] - box["high"][axis]
        most = share_of(size(box, axis), SHARED_STEP)
        owns_low = box["low"][axis] <= hull["low"][axis] + most or low > 0
        owns_high = box["high"][axis] >= hull["high"][axis] - most or high < 0
        way = (low * owns_low + high * owns_high) >> (1 if owns_low and owns_high else 0)
        step = clamp(way, -most, most)
        shift_box(box, axis, step)
        track["velocity"][axis] += share_of(step, SHARED_VELOCITY_GAIN)
    track["life"] += 1


@kernel
def take_back_drift(track: np.void) -> None:
    """An object that is found again may have stopped anywhere on the way that its track coasted."""
    box, seen = track["box"], track["seen"]
    for axis in range(2):
        way = (seen["low"][axis] - box["low"][axis] + seen["high"][axis] - box["high"][axis]) >> 1
        step = clamp(way, min(-drift(track, axis), 0), max(-drift(track, axis), 0))
        shift_box(box, axis, step)
        track["velocity"][axis] += share_of(step, ONE // min(track["unseen"], COAST_FRAMES))


@kernel
def common_way(one: np.void, other: np.void, axis: int) -> int:
    """How far both edges have gone the same way: a box that only grows has not moved."""
    low, high = other["low"][axis] - one["low"][axis], other["high"][axis] - one["high"][axis]
    return clamp(0, min(low, high), max(low, high))


@kernel
def correct_box(layer: Layer, settings: Settings, track: np.void) -> None:
    """A few spikes show only part of an object. So a box moves more readily than it grows, and grows than shrinks."""
    box, seen, spikes = track["box"], track["seen"], track["spikes"]
    past = settings.steady_spikes + track["evidence"] // EVIDENCE_FRAMES * PAST_SHARE // ONE
    weight = spikes * ONE // (spikes + past)
    moving, shrinking = weight + share_of(ONE - weight, MOVE_BOOST), share_of(weight, SHRINK_GAIN)
    growing = share_of(weight + share_of(ONE - weight, GROW_BOOST), GROW_GAIN)
    if not settings.steady_spikes:
        moving = growing = shrinking = ONE
    track["is_at_border"], resists = False, settings.steady_spikes > 0 and track["age"] >= SETTLED_AGE
    for axis in range(2):
        extent, way = sensor_px(layer, axis) * ONE, common_way(box, seen, axis)
        most = MOST_RESIZE + track["wobble"] if resists else extent
        low, high = seen["low"][axis] - box["low"][axis], seen["high"][axis] - box["high"][axis]
        step = share_of(way, moving)
        low_step = step + share_of(clamp(low - way, -most, most), shrinking if low > way else growing)
        high_step = step + share_of(clamp(high - way, -most, most), shrinking if high < way else growing)
        step = (2 * step + low_step + high_step) >> 2
        # The border cuts an object that comes or goes, so only its other edge shows how it moves.
        is_cut_low, is_cut_high = seen["low"][axis] < ONE, seen["high"][axis] > extent - ONE
        if is_cut_low and not is_cut_high:
            step = high_step = share_of(high, moving)
        if is_cut_high and not is_cut_low:
            step = low_step = share_of(low, moving)
        track["is_at_border"] |= is_cut_low or is_cut_high
        box["low"][axis] += low_step
        box["high"][axis] += high_step
        track["velocity"][axis] += share_of(step, VELOCITY_GAIN // track["unseen"])


@kernel
def follow_journey(layer: Layer, settings: Settings, track: np.void, misfit: int) -> None:
    """A journey is a way that is long for the track's size and wobble, with no jump in it."""
    box, start = track["box"], track["start"]
    if is_jump(box, misfit):
        track["start"], track["fits"], track["is_strong"] = box, 0, False
        return
    track["fits"] = min(track["fits"] + 1, JOURNEY_FITS)
    way = max(abs(common_way(start, box, X)), abs(common_way(start, box, Y)))
    way -= share_of(track["wobble"], JOURNEY_WOBBLE) + share_of(girth(box), JOURNEY_GIRTH)
    if track["fits"] < JOURNEY_FITS:
        return
    if way >= settings.travel_px * ONE:
        track["landmark"] = track["start"] = box
        track["pace"][X], track["pace"][Y] = track["velocity"][X], track["velocity"][Y]
        track["since_journey"], track["is_remnant"] = 0, False
    track["is_strong"] = has_travelled(track) or way >= STRONG_STRIDES * layer.stride * ONE


@kernel
def update_track(layer: Layer, settings: Settings, track: np.void) -> None:
    if track["unseen"] > 1:
        take_back_drift(track)
    misfit = distance(track["seen"], track["box"])
    correct_box(layer, settings, track)
    track["age"] = min(track["age"] + 1, WOBBLE_FRAMES)
    track["wobble"] += share_of(misfit - track["wobble"], ONE // track["age"])
    track["evidence"] += track["spikes"] - track["evidence"] // EVIDENCE_FRAMES
    density = density_of(layer, track["seen"], track["spikes"], track["cells"])
    track["density"] += density - track["density"] // EVIDENCE_FRAMES
    follow_journey(layer, settings, track, misfit)
    life = max(track["life"], min(track["life"] + LIFE_PER_SIGHTING, SHORT_LIFE))
    track["life"] = settings.memory_frames if has_travelled(track) else min(life, settings.memory_frames)


@kernel
def begin_track(layer: Layer, settings: Settings, track: np.void, piece: np.void) -> None:
    track["box"] = track["seen"] = track["start"] = piece["box"]
    track["velocity"][X] = track["velocity"][Y] = 0
    track["spikes"], track["cells"] = piece["spikes"], piece["cells"]
    track["evidence"] = piece["spikes"] * FIRST_EVIDENCE_FRAMES
    track["density"] = density_of(layer, track["seen"], track["spikes"], track["cells"]) * EVIDENCE_FRAMES
    track["id"], track["life"] = NO_ID, min(LIFE_PER_SIGHTING, settings.memory_frames)
    track["wobble"] = track["unseen"] = track["age"] = track["fits"] = 0
    track["since_journey"], track["verdict"] = TRUSTED_FRAMES, UNSEEN
    track["is_split"] = track["is_at_border"] = track["is_remnant"] = track["is_strong"] = False


@kernel
def follow_pieces(layer: Layer, settings: Settings, state: State) -> None:
    """Corrects the predicted tracks by the sorted pieces, and begins a track for each piece that is left."""
    totals, count = state.totals[0], 0
    match_pieces(layer, settings, state)
    for index in range(totals["track_count"]):
        track = state.tracks[index]
        if track["spikes"]:
            piece = state.pieces[track["piece"]]
            if piece["is_shared"]:
                follow_shared(track, piece["hull"])
            else:
                update_track(layer, settings, track)
            track["unseen"] = 0
        if track["life"] >= 0:
            count = keep_track(state, count, index)
    for place in range(totals["piece_count"]):
        piece = state.pieces[state.heap[place]]
        if piece["owner"] == NONE:
            begin_track(layer, settings, state.tracks[count], piece)
            count += 1
    totals["track_count"] = count
