/* Stands between the pieces and the tracks, to time the tracks at their worst. No stream of frames is known to do this.
 *
 * Every slot holds a settled track that has just made a journey, and each piece is moved to where it meets every gate.
 * Each piece has a track of its own, except the lightest UNCLAIMED. Those try to join each such track, fail at the last
 * test, and begin tracks, which weigh the course of every other. With none, the tracks left over share the pieces. */
#include "snn_private.h"

static snn_corners nth_box(int32_t n) {
    const int32_t step = 4 * ONE; /* more than a gate's reach, so that a track prefers its own piece */
    return (snn_corners){{(n - 2 * SNN_MAX_OBJECTS) * step, 0}, {(n + 2) * step, ONE * SNN_HEIGHT / 2}};
}

void follow_with_full_tracks(snn_clustering *c, const snn_settings *settings) {
    const int32_t claimed = most(c->piece_count - UNCLAIMED, 1);
    const snn_corners stray = {{0, ONE * SNN_HEIGHT / 4}, {8 * ONE, ONE * SNN_HEIGHT * 2 / 3}};
    for (int32_t n = 0; n < c->piece_count; n++) c->pieces[n]->box = n < claimed ? nth_box(n) : stray;
    c->track_count = 2 * SNN_MAX_OBJECTS;
    for (int32_t n = 0; n < c->track_count; n++) {
        snn_track *track = c->tracks[n];
        track->box = track->start = track->landmark = nth_box(n % claimed);
        for (int axis = X; axis <= Y; axis++) track->velocity[axis] = track->pace[axis] = 0;
        track->spikes = track->wobble = track->density = track->since_journey = 0;
        track->id = n + 1, track->life = 64, track->unseen = UNCLAIMED && n >= claimed ? GUEST_FRAMES + 1 : 1;
        track->age = SETTLED_AGE, track->fits = JOURNEY_FITS;
        track->is_split = track->was_split = track->is_remnant = false;
        track->evidence = EVIDENCE_FRAMES * settings->min_spikes;
    }
    snn_follow_pieces(c, settings);
}
