/* Which pieces belong to which tracks.
 *
 * Each track chooses a piece. Tracks that choose the same one share it, so objects stay apart while they cross. A piece
 * that none chose joins the track that it lies in, so an object stays whole when its outline breaks.
 */
#include "snn_private.h"

#if SNN_BINS

#include "snn_index.h"

static inline bool meet_along(const snn_corners *one, const snn_corners *other, int axis) {
    return 2 * overlap(one, other, axis) >= least(size(one, axis), size(other, axis));
}

/* Whether, along both axes, two boxes overlap by half of the shorter. */
static inline bool meet(const snn_corners *one, const snn_corners *other) {
    return meet_along(one, other, X) && meet_along(one, other, Y);
}

/* Whether, along both axes, half of one box is within a pixel of the other. */
static inline bool lies_in(const snn_corners *one, const snn_corners *other) {
    return 2 * (overlap(one, other, X) + ONE) >= size(one, X) && 2 * (overlap(one, other, Y) + ONE) >= size(one, Y);
}

/* From the box around two to a third. */
static int32_t distance_if_united(const snn_corners *one, const snn_corners *other, const snn_corners *target) {
    int32_t way = 0;
    for (int axis = X; axis <= Y; axis++) {
        way += magnitude(least(one->low[axis], other->low[axis]) - target->low[axis]);
        way += magnitude(most(one->high[axis], other->high[axis]) - target->high[axis]);
    }
    return way;
}

static void unite(snn_corners *box, const snn_corners *other) {
    for (int axis = X; axis <= Y; axis++) {
        box->low[axis] = least(box->low[axis], other->low[axis]);
        box->high[axis] = most(box->high[axis], other->high[axis]);
    }
}

/* Spikes per pixel of the cells that fired, so that the empty inside of a large outline does not count. */
int32_t snn_density_of(const snn_corners *box, int32_t spikes, int32_t cells) {
    int32_t width = size(box, X) >> FRACTION_BITS, height = size(box, Y) >> FRACTION_BITS;
    int32_t outline = (width + DENSITY_MARGIN_PX) * (height + DENSITY_MARGIN_PX);
    return (int32_t)((snn_wide)spikes * ONE / least(cells * SNN_STRIDE * SNN_STRIDE, outline));
}

bool snn_is_jump(const snn_corners *box, int32_t misfit) {
    return misfit > FIT_DISTANCE + share_of(girth(box), FIT_SHARE);
}

/* How far a track has coasted since it went missing. */
int32_t snn_drift(const snn_track *track, int axis) {
    return track->unseen > 1 ? least(track->unseen, COAST_FRAMES) * track->velocity[axis] : 0;
}

/* A missing object may have gone on or stopped, so its gate spans both. */
static void open_gate(snn_track *track) {
    int32_t doubt = track->age < 2 ? ONE : 0;
    for (int axis = X; axis <= Y; axis++) {
        int32_t reach = most(REACH, (LEAST_GATE - size(&track->box, axis)) >> 1) + doubt;
        int32_t coasted = snn_drift(track, axis);
        track->seen.low[axis] = track->box.low[axis] - reach - most(coasted, 0);
        track->seen.high[axis] = track->box.high[axis] + reach - least(coasted, 0);
    }
    track->piece = 0, track->overlap = -1;
}

/* Each track takes the piece that overlaps its gate most. */
static void choose_pieces(snn_clustering *c) {
    for (int32_t n = 0; n < c->track_count; n++) {
        open_gate(c->tracks[n]);
        index_box(c, n, &c->tracks[n]->seen);
    }
    for (int32_t n = 0; n < c->piece_count; n++) {
        snn_piece *piece = c->pieces[n];
        const snn_corners box = piece->box;
        track_list near = find_near(c, &box);
        for (snn_track **entry = near.start; entry < near.stop; entry++) {
            snn_track *track = *entry;
            if (!meet(&box, &track->seen)) continue;
            int32_t common = overlap(&box, &track->seen, X) + overlap(&box, &track->seen, Y);
            if (common > track->overlap) track->piece = piece, track->overlap = common;
        }
    }
}

/* The track that fits a piece best owns it. One that has never been shown must fit much better. */
static void claim_piece(snn_track *track, snn_piece *piece) {
    int32_t misfit = distance(&track->box, &piece->box);
    if (track->id == NO_ID) {
        int32_t density = snn_density_of(&piece->box, piece->spikes, piece->cells);
        if (snn_is_jump(&track->box, misfit) && EVIDENCE_FRAMES * density > DENSER_RATIO * track->density) {
            track->piece = 0, track->life = -1; /* it followed clutter, into which an object has come */
            return;
        }
        misfit += share_of(misfit, STRANGER_DOUBT);
    }
    if (!piece->owner || misfit < piece->misfit) piece->owner = track, piece->misfit = misfit, piece->hull = track->box;
}

static inline bool is_settled(const snn_track *track) { return track->id != NO_ID && track->age >= SETTLED_AGE; }

/* Two settled tracks share a piece, unless one is long gone, or it fits both much worse than the owner alone. */
static bool share_piece(const snn_track *guest, snn_piece *piece) {
    if (!is_settled(guest) || !is_settled(piece->owner) || guest->unseen > GUEST_FRAMES) return false;
    int32_t together = distance_if_united(&piece->hull, &guest->box, &piece->box);
    if (together > distance(&piece->hull, &piece->box) + SHARE_SLACK) return false;
    unite(&piece->hull, &guest->box);
    piece->is_shared = true;
    return true;
}

/* A track that is refused its piece ends, or if it is settled, only ages faster. */
static void settle_claims(snn_clustering *c) {
    int32_t room = SNN_MAX_OBJECTS;
    for (int32_t n = 0; n < c->track_count; n++)
        if (c->tracks[n]->piece) claim_piece(c->tracks[n], c->tracks[n]->piece);
    for (int32_t n = 0; n < c->track_count; n++) {
        snn_track *track = c->tracks[n];
        if (!track->piece || track->piece->owner != track) {
            if (!room)
                track->piece = 0, track->life = -1;
            else if (track->piece && !share_piece(track, track->piece))
                track->piece = 0, track->life = (int16_t)(is_settled(track) ? track->life - 1 : -1);
            room -= track->life >= 0;
        }
        const snn_piece *piece = track->piece;
        if (piece) track->seen = piece->box, track->spikes = piece->spikes, track->cells = piece->cells;
    }
}

/* Whether a piece is too heavy to be a scrap. But a walker is upright both without a heavy part and with it. */
static bool is_second_object(const snn_settings *settings, const snn_track *track, const snn_piece *piece) {
    const snn_corners *seen = &track->seen, *box = &piece->box;
    int32_t width = size(seen, X) + size(box, X) - overlap(seen, box, X);
    int32_t height = size(seen, Y) + size(box, Y) - overlap(seen, box, Y);
    bool is_heavy = piece->spikes >= settings->min_spikes &&
                    (snn_wide)piece->spikes * ONE >= (snn_wide)track->spikes * HEAVY_SHARE;
    bool is_walker = size(seen, X) * ONE <= size(seen, Y) * UPRIGHT_SHAPE && width * ONE <= height * PAIR_SHAPE;
    return is_heavy && !is_walker;
}

/* Adds a piece that no track chose to the first that it lies in. A sure second object joins for one frame only. */
static void join_piece(snn_clustering *c, const snn_settings *settings, snn_piece *piece) {
    const snn_corners box = piece->box;
    track_list near = find_near(c, &box);
    for (snn_track **entry = near.start; entry < near.stop; entry++) {
        snn_track *track = *entry;
        if (!track->spikes || !lies_in(&box, &track->box)) continue;
        snn_corners *seen = &track->seen;
        bool is_shared = track->piece->is_shared;
        if (!is_shared && distance_if_united(seen, &box, &track->box) > distance(seen, &track->box) + JOIN_SLACK)
            continue;
        if (is_second_object(settings, track, piece)) {
            track->is_split = true;
            if (track->was_split && !piece->is_doubtful) break;
        }
        if (!is_shared) {
            unite(seen, &box);
            track->spikes += piece->spikes, track->cells += piece->cells;
        }
        piece->owner = track;
        break;
    }
}

/* Leaves each track with what was seen of it, and each new object's piece with no owner. */
void snn_match_pieces(snn_clustering *c, const snn_settings *settings) {
    choose_pieces(c);
    settle_claims(c);
    for (int32_t n = 0; n < c->piece_count; n++)
        if (!c->pieces[n]->owner) join_piece(c, settings, c->pieces[n]);
}

#endif
