/* A track is one object's box, velocity and evidence. Each frame moves it on, and then corrects it by its pieces.
 *
 * It also tells an object, which makes journeys, from foliage and noise, which stay or jump about.
 */
#include "snn_private.h"

#if SNN_BINS

/* Moves a track on, and tells whether it lives that long. One that goes missing at the border has left. */
static bool predict_track(snn_track *track, uint32_t gap) {
    if ((uint32_t)track->life < gap) return false;
    snn_corners *box = &track->box;
    int32_t frames = (int32_t)gap;
    int32_t steps = least(track->unseen + frames, COAST_FRAMES) - least(track->unseen, COAST_FRAMES);
    for (int axis = X; axis <= Y; axis++) {
        box->low[axis] = most(box->low[axis] + steps * track->velocity[axis], 0);
        box->high[axis] = least(box->high[axis] + steps * track->velocity[axis], sensor_px(axis) * ONE);
    }
    track->life = (int16_t)(track->life - frames);
    track->unseen = (int16_t)(track->unseen + frames);
    track->since_journey = (uint8_t)least(track->since_journey + frames, TRUSTED_FRAMES);
    track->spikes = 0, track->was_split = track->is_split, track->is_split = false;
    bool has_left = track->is_at_border && track->unseen > BORDER_FRAMES;
    return size(box, X) > 0 && size(box, Y) > 0 && !has_left;
}

/* Appends the track at `from` to the `count` that stay, by a swap, so that no slot is lost. */
static inline int32_t keep_track(snn_clustering *c, int32_t count, int32_t from) {
    snn_track *track = c->tracks[from];
    c->tracks[from] = c->tracks[count];
    c->tracks[count] = track;
    return count + 1;
}

void snn_predict_tracks(snn_clustering *c, uint32_t frames) {
    int32_t count = 0;
    for (int32_t n = 0; n < c->track_count; n++)
        if (predict_track(c->tracks[n], frames)) count = keep_track(c, count, n);
    c->track_count = count;
}

static inline void shift_box(snn_corners *box, int axis, int32_t step) {
    box->low[axis] += step, box->high[axis] += step;
}

/* A track that shares a piece keeps its size, and moves with the piece's edges that are its own. */
static void follow_shared(snn_track *track, const snn_corners *hull) {
    snn_corners *box = &track->box;
    for (int axis = X; axis <= Y; axis++) {
        int32_t low = track->seen.low[axis] - box->low[axis], high = track->seen.high[axis] - box->high[axis];
        int32_t limit = share_of(size(box, axis), SHARED_STEP);
        bool owns_low = box->low[axis] <= hull->low[axis] + limit || low > 0;
        bool owns_high = box->high[axis] >= hull->high[axis] - limit || high < 0;
        int32_t way = (low * owns_low + high * owns_high) >> (owns_low && owns_high);
        int32_t step = clamp(way, -limit, limit);
        shift_box(box, axis, step);
        track->velocity[axis] += share_of(step, SHARED_VELOCITY_GAIN);
    }
    track->life++;
}

/* An object that is found again may have stopped anywhere on the way that its track coasted. */
static void take_back_drift(snn_track *track) {
    snn_corners *box = &track->box;
    for (int axis = X; axis <= Y; axis++) {
        int32_t way = (track->seen.low[axis] - box->low[axis] + track->seen.high[axis] - box->high[axis]) >> 1;
        int32_t back = -snn_drift(track, axis), step = clamp(way, least(back, 0), most(back, 0));
        shift_box(box, axis, step);
        track->velocity[axis] += share_of(step, ONE / least(track->unseen, COAST_FRAMES));
    }
}

/* How far both edges have gone the same way: a box that only grows has not moved. */
static int32_t common_way(const snn_corners *one, const snn_corners *other, int axis) {
    int32_t low = other->low[axis] - one->low[axis], high = other->high[axis] - one->high[axis];
    return clamp(0, least(low, high), most(low, high));
}

/* A few spikes show only part of an object. So a box moves more readily than it grows, and grows than shrinks. */
static void correct_box(snn_track *track, const snn_settings *settings) {
    snn_corners *box = &track->box;
    const snn_corners *seen = &track->seen;
    snn_wide spikes = track->spikes;
    snn_wide past = settings->steady_spikes + (snn_wide)(track->evidence / EVIDENCE_FRAMES) * PAST_SHARE / ONE;
    int32_t weight = (int32_t)(spikes * ONE / (spikes + past));
    int32_t moving = weight + share_of(ONE - weight, MOVE_BOOST), shrinking = share_of(weight, SHRINK_GAIN);
    int32_t growing = share_of(weight + share_of(ONE - weight, GROW_BOOST), GROW_GAIN);
    if (!settings->steady_spikes) moving = growing = shrinking = ONE;
    bool resists = settings->steady_spikes && track->age >= SETTLED_AGE;
    track->is_at_border = false;
    for (int axis = X; axis <= Y; axis++) {
        int32_t extent = sensor_px(axis) * ONE, way = common_way(box, seen, axis);
        int32_t limit = resists ? MOST_RESIZE + track->wobble : extent;
        int32_t low = seen->low[axis] - box->low[axis], high = seen->high[axis] - box->high[axis];
        int32_t step = share_of(way, moving);
        int32_t low_step = step + share_of(clamp(low - way, -limit, limit), low > way ? shrinking : growing);
        int32_t high_step = step + share_of(clamp(high - way, -limit, limit), high < way ? shrinking : growing);
        step = (2 * step + low_step + high_step) >> 2;
        /* The border cuts an object that comes or goes, so only its other edge shows how it moves. */
        bool is_cut_low = seen->low[axis] < ONE, is_cut_high = seen->high[axis] > extent - ONE;
        if (is_cut_low && !is_cut_high) step = high_step = share_of(high, moving);
        if (is_cut_high && !is_cut_low) step = low_step = share_of(low, moving);
        if (is_cut_low || is_cut_high) track->is_at_border = true;
        box->low[axis] += low_step, box->high[axis] += high_step;
        track->velocity[axis] += share_of(step, VELOCITY_GAIN / track->unseen);
    }
}

/* A journey is a way that is long for the track's size and wobble, with no jump in it. */
static void follow_journey(snn_track *track, const snn_settings *settings, int32_t misfit) {
    const snn_corners *box = &track->box;
    if (snn_is_jump(box, misfit)) {
        track->start = *box, track->fits = 0, track->is_strong = false;
        return;
    }
    track->fits = (uint8_t)least(track->fits + 1, JOURNEY_FITS);
    if (track->fits < JOURNEY_FITS) return;
    int32_t way = most(magnitude(common_way(&track->start, box, X)), magnitude(common_way(&track->start, box, Y)));
    way -= share_of(track->wobble, JOURNEY_WOBBLE) + share_of(girth(box), JOURNEY_GIRTH);
    if (way >= settings->travel_px * ONE) {
        track->landmark = track->start = *box;
        track->pace[X] = track->velocity[X], track->pace[Y] = track->velocity[Y];
        track->since_journey = 0, track->is_remnant = false;
    }
    track->is_strong = has_travelled(track) || way >= STRONG_STRIDES * SNN_STRIDE * ONE;
}

static void update_track(snn_track *track, const snn_settings *settings) {
    if (track->unseen > 1) take_back_drift(track);
    int32_t misfit = distance(&track->seen, &track->box);
    correct_box(track, settings);
    track->age = (uint8_t)least(track->age + 1, WOBBLE_FRAMES);
    track->wobble += share_of(misfit - track->wobble, ONE / track->age);
    track->evidence += track->spikes - track->evidence / EVIDENCE_FRAMES;
    track->density += snn_density_of(&track->seen, track->spikes, track->cells) - track->density / EVIDENCE_FRAMES;
    follow_journey(track, settings, misfit);
    int32_t life = most(track->life, least(track->life + LIFE_PER_SIGHTING, SHORT_LIFE));
    track->life = (int16_t)(has_travelled(track) ? settings->memory_frames : least(life, settings->memory_frames));
}

static void begin_track(snn_track *track, const snn_piece *piece, const snn_settings *settings) {
    track->box = track->seen = track->start = piece->box;
    track->velocity[X] = track->velocity[Y] = 0;
    track->spikes = piece->spikes, track->cells = piece->cells;
    track->evidence = piece->spikes * FIRST_EVIDENCE_FRAMES;
    track->density = snn_density_of(&track->seen, track->spikes, track->cells) * EVIDENCE_FRAMES;
    track->id = NO_ID, track->life = (int16_t)least(LIFE_PER_SIGHTING, settings->memory_frames);
    track->wobble = track->unseen = track->age = track->fits = 0;
    track->since_journey = TRUSTED_FRAMES, track->verdict = UNSEEN;
    /* Every flag, so that their byte is not read first: in a simulator, unwritten memory is X. */
    track->is_split = track->was_split = track->is_at_border = track->is_remnant = track->is_strong = false;
}

/* Corrects the predicted tracks by the sorted pieces, and begins a track for each piece that is left. */
void snn_follow_pieces(snn_clustering *c, const snn_settings *settings) {
    int32_t count = 0;
    snn_match_pieces(c, settings);
    for (int32_t n = 0; n < c->track_count; n++) {
        snn_track *track = c->tracks[n];
        if (track->spikes) {
            if (track->piece->is_shared)
                follow_shared(track, &track->piece->hull);
            else
                update_track(track, settings);
            track->unseen = 0;
        }
        if (track->life >= 0) count = keep_track(c, count, n);
    }
    for (int32_t n = 0; n < c->piece_count; n++)
        if (!c->pieces[n]->owner) begin_track(c->tracks[count++], c->pieces[n], settings);
    c->track_count = count;
}

#endif
