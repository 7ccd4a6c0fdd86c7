/* Each piece is weighed against what earlier frames showed at its place.
 *
 * Boxes that meet share a strip of the sensor along each axis. An index of the strips spares weighing all against all.
 */
#include "snn_private.h"

#if SNN_BINS

typedef struct {
    snn_track **start, **stop;
} track_list;

static inline int32_t magnitude(int32_t value) { return value < 0 ? -value : value; }
static inline int32_t size(const snn_corners *box, int axis) { return box->high[axis] - box->low[axis]; }

/* Two stretches overlap by half of the shorter just when its middle lies in the longer, which takes fewer branches. */
static inline bool meet_along(const snn_corners *one, const snn_corners *other, int axis) {
    int32_t twice_apart = magnitude((one->low[axis] - other->low[axis]) + (one->high[axis] - other->high[axis]));
    int32_t one_size = size(one, axis), other_size = size(other, axis);
    int32_t outside_both = (one_size - twice_apart) & (other_size - twice_apart); /* only the signs count */
    return (outside_both | one_size | other_size) >= 0;
}

/* Whether, along both axes, two boxes overlap by half of the shorter. */
static inline bool meet(const snn_corners *one, const snn_corners *other) {
    return meet_along(one, other, X) && meet_along(one, other, Y);
}

/* How far the four edges of one box are from another's, in all. */
static inline int32_t distance(const snn_corners *one, const snn_corners *other) {
    int32_t across = magnitude(one->low[X] - other->low[X]) + magnitude(one->high[X] - other->high[X]);
    return across + magnitude(one->low[Y] - other->low[Y]) + magnitude(one->high[Y] - other->high[Y]);
}

static inline int32_t strip_at(int32_t position, int axis) {
    return least(most(position, 0) >> (axis == X ? SNN_STRIP_SHIFT_X : SNN_STRIP_SHIFT_Y), STRIPS - 1);
}

/* Enters a box, grown by `reach` on every side. Entries come in order, and entry 0 starts a new index. */
static inline void index_box(snn_clustering *c, int32_t entry, const snn_corners *box, int32_t reach) {
#if SNN_INDEXED
    for (int axis = X; axis <= Y; axis++) {
        uint32_t *strips = c->strips[entry / SNN_SET_BITS][axis], bit = UINT32_C(1) << entry % SNN_SET_BITS;
        if (entry % SNN_SET_BITS == 0)
            for (int32_t strip = 0; strip < STRIPS; strip++) strips[strip] = 0;
        int32_t first = strip_at(box->low[axis] - reach, axis), last = strip_at(box->high[axis] + reach, axis);
        for (int32_t strip = first; strip <= last; strip++) strips[strip] |= bit;
    }
#else
    (void)c, (void)entry, (void)box, (void)reach;
#endif
}

/* The entries of one set that touch any of these strips. */
static inline uint32_t in_strips(const uint32_t *strips, int32_t first, int32_t last) {
    uint32_t bits = 0;
    for (int32_t strip = first; strip <= last; strip++) bits |= strips[strip];
    return bits;
}

/* Lists, in order, the entries that may meet a box. Without an index, that is all of them. */
static inline track_list find_near(snn_clustering *c, track_list entries, const snn_corners *box) {
#if SNN_INDEXED
    int32_t left = strip_at(box->low[X], X), right = strip_at(box->high[X], X);
    int32_t top = strip_at(box->low[Y], Y), bottom = strip_at(box->high[Y], Y);
    track_list near = {c->near, c->near};
    for (int32_t set = 0; set * SNN_SET_BITS < entries.stop - entries.start; set++) {
        uint32_t bits = in_strips(c->strips[set][X], left, right) & in_strips(c->strips[set][Y], top, bottom);
        for (snn_track **track = entries.start + set * SNN_SET_BITS; bits; bits >>= 1, track++)
            if (bits & 1) *near.stop++ = *track;
    }
    return near;
#else
    (void)c, (void)box, (void)strip_at, (void)in_strips;
    return entries;
#endif
}

/* Appends the track at `from` to the `count` that stay, by a swap, so that no slot is lost. */
static inline int32_t keep_track(snn_track **tracks, int32_t count, int32_t from) {
    snn_track *track = tracks[from];
    tracks[from] = tracks[count];
    tracks[count] = track;
    return count + 1;
}

/* Moves the tracks on, and ends those that do not live that long. */
static void predict_tracks(snn_clustering *c, uint32_t gap) {
    int32_t count = 0;
    for (int32_t n = 0; n < c->track_count; n++) {
        snn_track *track = c->tracks[n];
        if (track->life < gap) continue;
        int32_t frames = (int32_t)gap;
        track->life = (uint8_t)(track->life - frames);
        track->trusted_frames = (uint8_t)most(track->trusted_frames - frames, 0);
        if (frames > 1 || !track->spikes) track->fits = 0;
        track->spikes = 0;
        for (int axis = X; axis <= Y; axis++) {
            track->box.low[axis] += frames * track->velocity[axis];
            track->box.high[axis] += frames * track->velocity[axis];
        }
        count = keep_track(c->tracks, count, n);
    }
    c->track_count = count;
}

/* Gives the piece to the nearest track that it meets and that is free, if there is one. */
static bool give_to_track(track_list near, const snn_piece *piece) {
    const snn_corners box = piece->box;
    snn_track *nearest = 0;
    int32_t shortest = INT32_MAX;
    for (snn_track **track = near.start; track < near.stop; track++) {
        if ((*track)->spikes || !meet(&box, &(*track)->box)) continue;
        int32_t way = distance(&box, &(*track)->box);
        if (way < shortest) nearest = *track, shortest = way;
    }
    if (!nearest) return false;
    nearest->seen = box;
    nearest->spikes = piece->spikes;
    return true;
}

/* Adds the piece to that of the first track that it meets, if that is upright both without it and with it.
 * Noise or a plain coat breaks one walker into parts. Two cars in a column are not upright one by one. */
static bool join_to_track(track_list near, const snn_piece *piece) {
    const snn_corners box = piece->box;
    for (snn_track **track = near.start; track < near.stop; track++) {
        snn_corners *seen = &(*track)->seen;
        if (!(*track)->spikes || !is_upright(size(seen, X), size(seen, Y)) || !meet(&box, &(*track)->box)) continue;
        int32_t left = least(seen->low[X], box.low[X]), right = most(seen->high[X], box.high[X]);
        int32_t top = least(seen->low[Y], box.low[Y]), bottom = most(seen->high[Y], box.high[Y]);
        if (!is_upright(right - left, bottom - top)) continue;
        *seen = (snn_corners){{left, top}, {right, bottom}};
        (*track)->spikes += piece->spikes;
        return true;
    }
    return false;
}

static inline bool is_walker(const snn_track *track) {
    return track->life >= LIFE_TO_SHARE && is_upright(size(&track->box, X), size(&track->box, Y));
}

/* That of the edge of a shared piece which is the track's own, given how far both edges have moved. */
static inline int32_t shift_of(const snn_track *track, const snn_track *other, int axis, int32_t low, int32_t high) {
    bool owns_low = track->box.low[axis] < other->box.low[axis];
    bool owns_high = track->box.high[axis] > other->box.high[axis];
    return owns_low == owns_high ? (low + high) >> 1 : owns_low ? low : high;
}

/* Divides the host's piece between two walkers, if it fits the two better than the host alone. */
static bool share_piece(snn_track *host, snn_track *guest) {
    snn_corners both;
    for (int axis = X; axis <= Y; axis++) {
        both.low[axis] = least(host->box.low[axis], guest->box.low[axis]);
        both.high[axis] = most(host->box.high[axis], guest->box.high[axis]);
    }
    if (distance(&host->seen, &both) >= host->misfit) return false;

    /* Each keeps its size, and moves with the edge of the piece that is its own. */
    for (int axis = X; axis <= Y; axis++) {
        int32_t low = host->seen.low[axis] - both.low[axis], high = host->seen.high[axis] - both.high[axis];
        int32_t host_shift = shift_of(host, guest, axis, low, high);
        int32_t guest_shift = shift_of(guest, host, axis, low, high);
        host->seen.low[axis] = host->box.low[axis] + host_shift;
        host->seen.high[axis] = host->box.high[axis] + host_shift;
        guest->seen.low[axis] = guest->box.low[axis] + guest_shift;
        guest->seen.high[axis] = guest->box.high[axis] + guest_shift;
    }
    host->spikes = guest->spikes = (host->spikes + 1) >> 1;
    host->may_host = false;
    return true;
}

/* A track that got no piece waits, or shares the piece that covers it, or else ends. */
static bool survives(snn_track *track, track_list near, const snn_settings *settings) {
    const snn_corners box = track->box;
    bool may_share = is_walker(track) && track->evidence >= EVIDENCE_FRAMES * settings->min_spikes, covered = false;
    for (snn_track **host = near.start; host < near.stop; host++) {
        if (!meet(&(*host)->seen, &box)) continue;
        if (!may_share) return false;
        if ((*host)->may_host && share_piece(*host, track)) return true;
        covered = true;
    }
    return !covered;
}

/* Ends the tracks that got no piece and do not survive. */
static void settle_unseen(snn_clustering *c, const snn_settings *settings) {
    track_list hosts = {c->hosts, c->hosts};
    for (int32_t n = 0; n < c->track_count; n++) {
        snn_track *track = c->tracks[n];
        if (!track->spikes) continue;
        bool narrow = PAIR_HEIGHT * size(&track->seen, X) < PAIR_WIDTH * size(&track->seen, Y);
        track->may_host = is_walker(track) && narrow;
        int32_t entry = (int32_t)(hosts.stop - hosts.start);
        if (track->may_host) { /* a share of its piece would lie within the misfit of its box */
            track->misfit = distance(&track->seen, &track->box);
            index_box(c, entry, &track->box, track->misfit);
        } else {
            index_box(c, entry, &track->seen, 0);
        }
        *hosts.stop++ = track;
    }
    int32_t count = 0, room = SNN_MAX_OBJECTS;
    for (int32_t n = 0; n < c->track_count; n++) {
        snn_track *track = c->tracks[n];
        if (!track->spikes) {
            if (!room || !survives(track, find_near(c, hosts, &track->box), settings)) continue;
            room--;
        }
        count = keep_track(c->tracks, count, n);
    }
    c->track_count = count;
}

static void update_track(snn_track *track, const snn_settings *settings) {
    int32_t spikes = track->spikes;
    track->evidence += spikes - track->evidence / EVIDENCE_FRAMES;
    track->life = (uint8_t)least(track->life + LIFE_PER_SIGHTING, settings->memory_frames);
    bool does_fit = distance(&track->seen, &track->box) <= (size(&track->box, X) + size(&track->box, Y)) >> FIT_SHIFT;
    track->fits = (uint8_t)(does_fit ? least(track->fits + 1, STRONG_FITS) : 0);
    /* A few spikes show only part of an object, so they move an edge outwards more readily than inwards. */
    int32_t inwards = (int32_t)((snn_wide)spikes * ONE / (spikes + settings->steady_spikes));
    int32_t outwards = inwards + ((ONE - inwards) >> OUTWARD_SHIFT), journey = 0;
    for (int axis = X; axis <= Y; axis++) {
        int32_t low_step = track->seen.low[axis] - track->box.low[axis];
        int32_t high_step = track->seen.high[axis] - track->box.high[axis];
        low_step = (int32_t)((snn_wide)low_step * (low_step > 0 ? inwards : outwards) >> FRACTION_BITS);
        high_step = (int32_t)((snn_wide)high_step * (high_step < 0 ? inwards : outwards) >> FRACTION_BITS);
        track->box.low[axis] += low_step;
        track->box.high[axis] += high_step;
        track->velocity[axis] += (low_step + high_step + (1 << VELOCITY_SHIFT) / 2) >> VELOCITY_SHIFT;
        /* Both edges must go the same way: a box that only grows has not travelled. */
        int32_t low_way = track->box.low[axis] - track->start.low[axis];
        int32_t high_way = track->box.high[axis] - track->start.high[axis];
        journey = most(journey, most(least(low_way, high_way), -most(low_way, high_way)));
    }
    if (journey >= settings->travel_px * ONE && track->life == settings->memory_frames) {
        track->trusted_frames = TRUSTED_FRAMES;
        track->start = track->box;
    }
    bool has_travelled = track->trusted_frames > 0 || journey >= STRONG_STRIDES * SNN_STRIDE * ONE;
    track->is_strong = has_travelled && track->fits == STRONG_FITS;
}

static void begin_track(snn_track *track, const snn_piece *piece, const snn_settings *settings) {
    track->box = track->start = piece->box;
    track->velocity[X] = track->velocity[Y] = 0;
    track->id = NO_ID;
    track->spikes = piece->spikes;
    track->evidence = piece->spikes * FIRST_EVIDENCE_FRAMES;
    track->life = (uint8_t)least(LIFE_PER_SIGHTING, settings->memory_frames);
    track->trusted_frames = 0;
    track->fits = 0, track->is_strong = false;
}

/* The start and the size of the box along one axis, within the sensor. */
static inline void whole_pixels(const snn_track *track, int axis, int32_t *start, int32_t *extent) {
    /* Spikes mark the whole way that it went in the frame. */
    int32_t smear = least(magnitude(track->velocity[axis]), size(&track->box, axis)) >> SMEAR_SHIFT;
    *start = most((track->box.low[axis] + smear + ONE / 2) >> FRACTION_BITS, 0);
    *extent = most(least((track->box.high[axis] - smear + ONE / 2) >> FRACTION_BITS, sensor_px(axis)) - *start, 0);
}

/* Gives the box, or counts it for the rule that rejects it. */
static void report_box(snn_clustering *c, snn_track *track, const snn_settings *settings, snn_box_sink *sink,
                       void *context) {
    snn_rejected *rejected = &c->rejected;
    int32_t evidence = track->evidence, enough = EVIDENCE_FRAMES * settings->min_spikes;
    if (!track->spikes) return;
    if (evidence < enough && !track->trusted_frames) {
        rejected->min_spikes++;
        rejected->min_spikes_strong += track->is_strong;
        return;
    }
    if (WAKE_RATIO * EVIDENCE_FRAMES * track->spikes < evidence) {
        rejected->wake++;
        return;
    }
    snn_box box = {0};
    whole_pixels(track, X, &box.x, &box.w);
    whole_pixels(track, Y, &box.y, &box.h);
    int32_t area = box.w * box.h;
    if (area < most(settings->min_area, 1)) {
        rejected->min_area++;
        rejected->min_area_strong += track->is_strong;
        return;
    }
    bool dense = evidence >= EVIDENCE_FRAMES * ((snn_wide)area * settings->min_density >> FRACTION_BITS);
    if (!dense && !track->trusted_frames) {
        rejected->min_density++;
        rejected->min_density_strong += track->is_strong;
        return;
    }
    box.score = (int32_t)((snn_wide)FULL_SCORE * evidence / (evidence + enough));
    if (track->id == NO_ID) track->id = c->last_id = c->last_id < MAX_ID ? c->last_id + 1 : 1;
    box.id = track->id, box.vx = track->velocity[X], box.vy = track->velocity[Y];
    sink(context, &box);
}

void snn_follow_pieces(snn_clustering *c, const snn_settings *settings, uint32_t frame, snn_box_sink *sink,
                       void *context) {
    predict_tracks(c, frame - c->frame);
    c->frame = frame;
    for (int32_t n = 0; n < c->track_count; n++) index_box(c, n, &c->tracks[n]->box, 0);
    for (int32_t n = 0; n < c->piece_count; n++) {
        snn_piece *piece = c->pieces[n];
        track_list near = find_near(c, (track_list){c->tracks, c->tracks + c->track_count}, &piece->box);
        if (give_to_track(near, piece) || join_to_track(near, piece)) piece->spikes = 0;
    }
    settle_unseen(c, settings);
    for (int32_t n = 0; n < c->track_count; n++)
        if (c->tracks[n]->spikes) update_track(c->tracks[n], settings);
    for (int32_t n = 0; n < c->piece_count; n++)
        if (c->pieces[n]->spikes) begin_track(c->tracks[c->track_count++], c->pieces[n], settings);
    for (int32_t n = 0; n < c->track_count; n++) report_box(c, c->tracks[n], settings, sink, context);
}

#endif
