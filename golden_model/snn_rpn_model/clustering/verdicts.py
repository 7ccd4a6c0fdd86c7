"""Which tracks are shown, and under which ids."""

import numpy as np
from numpy.typing import NDArray

from snn_rpn_model.clustering.clutter import clutter_under
from snn_rpn_model.clustering.state import (
    NONE,
    Layer,
    State,
    clamp,
    has_travelled,
    kernel,
    overlap,
    sensor_px,
    share_of,
    size,
)
from snn_rpn_model.spec.clustering import (
    CLUTTER_CONTRAST,
    COURSE_DOUBT,
    COURSE_FRAMES,
    EVIDENCE_FRAMES,
    FRACTION_BITS,
    FULL_SCORE,
    LIFE_PER_SIGHTING,
    MAX_ID,
    MOST_CONTRAST,
    MOST_SEARCHES,
    NO_ID,
    ONE,
    SAME_SIZE_SHARE,
    SHOWN,
    STAYING_SHARE,
    TOO_FAINT,
    TOO_SMALL,
    TOO_SPARSE,
    TRUSTED_FRAMES,
    UNSEEN,
    WAKE,
    WAKE_RATIO,
    Settings,
    X,
    Y,
)


@kernel
def whole_pixels(layer: Layer, track: np.void, axis: int) -> tuple[int, int]:
    """The start and the size of the box along one axis, within the sensor."""
    start = max((track["box"]["low"][axis] + ONE // 2) >> FRACTION_BITS, 0)
    stop = min((track["box"]["high"][axis] + ONE // 2) >> FRACTION_BITS, sensor_px(layer, axis))
    return start, max(stop - start, 0)


@kernel
def judge_track(layer: Layer, settings: Settings, state: State, track: np.void) -> int:
    """A track that has travelled is shown however faint. Any other must stand out, also from the clutter around it."""
    if not track["spikes"]:
        return UNSEEN
    share = STAYING_SHARE if track["verdict"] == SHOWN else ONE
    if not has_travelled(track) and track["evidence"] < EVIDENCE_FRAMES * share_of(settings.min_spikes, share):
        return TOO_FAINT
    if track["is_remnant"] or WAKE_RATIO * EVIDENCE_FRAMES * track["spikes"] < track["evidence"]:
        return WAKE
    if whole_pixels(layer, track, X)[1] * whole_pixels(layer, track, Y)[1] < max(settings.min_area, 1):
        return TOO_SMALL
    enough = share_of(clutter_under(layer, state, track["box"]), CLUTTER_CONTRAST)
    enough = clamp(enough, settings.min_density, share_of(settings.min_density, MOST_CONTRAST))
    if not has_travelled(track) and track["density"] < EVIDENCE_FRAMES * share_of(enough, share):
        return TOO_SPARSE
    return SHOWN


@kernel
def off_course(lost: np.void, box: np.void) -> int:
    """How far a box is from where a track would be, had it kept its pace since its landmark. NONE if it is too far."""
    landmark, off, is_same_size = lost["landmark"], 0, False
    for axis in range(2):
        way = lost["pace"][axis] * lost["since_journey"]
        doubt = abs(way) // COURSE_DOUBT + ONE
        low, high = landmark["low"][axis] + way - doubt, landmark["high"][axis] + way + doubt
        if 2 * (min(high, box["high"][axis]) - max(low, box["low"][axis])) < size(box, axis):
            return NONE
        off += abs(low - box["low"][axis]) + abs(high - box["high"][axis])
        # It comes out bit by bit along one axis, but whole along the other.
        is_same_size |= abs(size(box, axis) - size(landmark, axis)) <= share_of(size(landmark, axis), SAME_SIZE_SHARE)
    return off if is_same_size else NONE


@kernel
def find_lost(state: State, box: np.void) -> int:
    """The track whose course leads to a box, but which was itself held up or lost, as behind a pole."""
    nearest, shortest = NONE, 0
    for index in range(state.totals[0]["track_count"]):
        lost = state.tracks[index]
        if lost["id"] == NO_ID or lost["since_journey"] > COURSE_FRAMES:
            continue
        if lost["spikes"] and overlap(lost["box"], box, X) > 0 and overlap(lost["box"], box, Y) > 0:
            continue
        off = off_course(lost, box)
        if off != NONE and (nearest == NONE or off < shortest):
            nearest, shortest = index, off
    return nearest


@kernel
def name_track(state: State, track: np.void) -> None:
    """Gives a track the id of a lost one, which it replaces, or else a new id."""
    totals = state.totals[0]
    totals["searches"] += 1
    index = find_lost(state, track["box"]) if totals["searches"] <= MOST_SEARCHES else NONE
    if index == NONE:
        track["id"] = totals["last_id"] = totals["last_id"] + 1 if totals["last_id"] < MAX_ID else 1
        return
    lost = state.tracks[index]
    track["id"], lost["id"] = lost["id"], NO_ID
    lost["start"], lost["since_journey"], lost["is_remnant"] = lost["box"], TRUSTED_FRAMES, True
    lost["life"], lost["verdict"] = (LIFE_PER_SIGHTING, WAKE) if lost["spikes"] else (0, UNSEEN)


@kernel
def count_rejection(rejected: np.void, track: np.void) -> None:
    if track["verdict"] == TOO_FAINT:
        rejected["min_spikes"] += 1
        rejected["min_spikes_strong"] += track["is_strong"]
    elif track["verdict"] == WAKE:
        rejected["wake"] += 1
    elif track["verdict"] == TOO_SMALL:
        rejected["min_area"] += 1
        rejected["min_area_strong"] += track["is_strong"]
    elif track["verdict"] == TOO_SPARSE:
        rejected["min_density"] += 1
        rejected["min_density_strong"] += track["is_strong"]


@kernel
def report_box(layer: Layer, settings: Settings, track: np.void, box: np.void) -> None:
    box["x"], box["w"] = whole_pixels(layer, track, X)
    box["y"], box["h"] = whole_pixels(layer, track, Y)
    box["score"] = FULL_SCORE * track["evidence"] // (track["evidence"] + EVIDENCE_FRAMES * settings.min_spikes)
    box["id"], box["vx"], box["vy"] = track["id"], track["velocity"][X], track["velocity"][Y]


@kernel
def report_tracks(layer: Layer, settings: Settings, state: State, boxes: NDArray) -> int:
    """Fills in the boxes, oldest track first, and gives their number."""
    totals, count = state.totals[0], 0
    totals["searches"] = 0
    for index in range(totals["track_count"]):
        track = state.tracks[index]
        track["verdict"] = judge_track(layer, settings, state, track)
        if track["verdict"] == SHOWN and track["id"] == NO_ID:
            name_track(state, track)
    for index in range(totals["track_count"]):  # only now, since naming one track may hide an older one
        track = state.tracks[index]
        if track["verdict"] == SHOWN:
            report_box(layer, settings, track, boxes[count])
            count += 1
        else:
            count_rejection(totals["rejected"], track)
    return count
