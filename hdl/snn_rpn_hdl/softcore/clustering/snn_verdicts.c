/* Which tracks are shown, and under which ids. */
#include "snn_private.h"

#if SNN_BINS

typedef struct {
    int32_t start, size;
} span;

/* The box along one axis, within the sensor. */
static inline span whole_pixels(const snn_track *track, int axis) {
    int32_t start = most((track->box.low[axis] + ONE / 2) >> FRACTION_BITS, 0);
    int32_t stop = least((track->box.high[axis] + ONE / 2) >> FRACTION_BITS, sensor_px(axis));
    return (span){start, most(stop - start, 0)};
}

/* A track that has travelled is shown however faint. Any other must stand out, also from the clutter around it. */
static uint8_t judge_track(const snn_clustering *c, const snn_settings *settings, const snn_track *track) {
    if (!track->spikes) return UNSEEN;
    int32_t share = track->verdict == SHOWN ? STAYING_SHARE : ONE;
    if (!has_travelled(track) && track->evidence < EVIDENCE_FRAMES * share_of(settings->min_spikes, share))
        return TOO_FAINT;
    if (track->is_remnant || (snn_wide)WAKE_RATIO * EVIDENCE_FRAMES * track->spikes < track->evidence) return WAKE;
    if (whole_pixels(track, X).size * whole_pixels(track, Y).size < most(settings->min_area, 1)) return TOO_SMALL;
    int32_t enough = share_of(snn_clutter_under(c, &track->box), CLUTTER_CONTRAST);
    enough = clamp(enough, settings->min_density, share_of(settings->min_density, MOST_CONTRAST));
    if (!has_travelled(track) && track->density < EVIDENCE_FRAMES * share_of(enough, share)) return TOO_SPARSE;
    return SHOWN;
}

/* How far a box is from where a track would be, had it kept its pace since its landmark. -1 if it is too far. */
static int32_t off_course(const snn_track *lost, const snn_corners *box) {
    const snn_corners *landmark = &lost->landmark;
    int32_t off = 0;
    bool is_same_size = false;
    for (int axis = X; axis <= Y; axis++) {
        int32_t way = lost->pace[axis] * lost->since_journey, doubt = magnitude(way) / COURSE_DOUBT + ONE;
        int32_t low = landmark->low[axis] + way - doubt, high = landmark->high[axis] + way + doubt;
        if (2 * (least(high, box->high[axis]) - most(low, box->low[axis])) < size(box, axis)) return -1;
        off += magnitude(low - box->low[axis]) + magnitude(high - box->high[axis]);
        /* It comes out bit by bit along one axis, but whole along the other. */
        int32_t whole = size(landmark, axis);
        is_same_size |= magnitude(size(box, axis) - whole) <= share_of(whole, SAME_SIZE_SHARE);
    }
    return is_same_size ? off : -1;
}

/* The track whose course leads to a box, but which was itself held up or lost, as behind a pole. */
static snn_track *find_lost(const snn_clustering *c, const snn_corners *box) {
    snn_track *nearest = 0;
    int32_t shortest = INT32_MAX;
    for (int32_t n = 0; n < c->track_count; n++) {
        snn_track *lost = c->tracks[n];
        if (lost->id == NO_ID || lost->since_journey > COURSE_FRAMES) continue;
        if (lost->spikes && overlap(&lost->box, box, X) > 0 && overlap(&lost->box, box, Y) > 0) continue;
        int32_t off = off_course(lost, box);
        if (off >= 0 && off < shortest) nearest = lost, shortest = off;
    }
    return nearest;
}

/* Gives a track the id of a lost one, which it replaces, or else a new id. */
static void name_track(snn_clustering *c, snn_track *track) {
    snn_track *lost = ++c->searches <= MOST_SEARCHES ? find_lost(c, &track->box) : 0;
    if (!lost) {
        track->id = c->last_id = c->last_id < MAX_ID ? c->last_id + 1 : 1;
        return;
    }
    track->id = lost->id, lost->id = NO_ID;
    lost->start = lost->box, lost->since_journey = TRUSTED_FRAMES, lost->is_remnant = true;
    lost->life = lost->spikes ? LIFE_PER_SIGHTING : 0, lost->verdict = lost->spikes ? WAKE : UNSEEN;
}

static void count_rejection(snn_rejected *rejected, const snn_track *track) {
    if (track->verdict == TOO_FAINT) rejected->min_spikes++, rejected->min_spikes_strong += track->is_strong;
    if (track->verdict == WAKE) rejected->wake++;
    if (track->verdict == TOO_SMALL) rejected->min_area++, rejected->min_area_strong += track->is_strong;
    if (track->verdict == TOO_SPARSE) rejected->min_density++, rejected->min_density_strong += track->is_strong;
}

static void report_box(const snn_track *track, const snn_settings *settings, snn_box_sink *sink, void *context) {
    span across = whole_pixels(track, X), down = whole_pixels(track, Y);
    int32_t evidence = track->evidence;
    snn_box box = {0};
    box.x = across.start, box.w = across.size, box.y = down.start, box.h = down.size;
    box.score = (int32_t)((snn_wide)FULL_SCORE * evidence / (evidence + EVIDENCE_FRAMES * settings->min_spikes));
    box.id = track->id, box.vx = track->velocity[X], box.vy = track->velocity[Y];
    sink(context, &box);
}

/* Gives the boxes, oldest track first. */
void snn_report_tracks(snn_clustering *c, const snn_settings *settings, snn_box_sink *sink, void *context) {
    c->searches = 0;
    for (int32_t n = 0; n < c->track_count; n++) {
        snn_track *track = c->tracks[n];
        track->verdict = judge_track(c, settings, track);
        if (track->verdict == SHOWN && track->id == NO_ID) name_track(c, track);
    }
    for (int32_t n = 0; n < c->track_count; n++) { /* only now, since naming one track may hide an older one */
        if (c->tracks[n]->verdict == SHOWN)
            report_box(c->tracks[n], settings, sink, context);
        else
            count_rejection(&c->rejected, c->tracks[n]);
    }
}

#endif
