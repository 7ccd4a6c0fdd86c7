/* Stands between the pieces and the tracks, to time the tracks at their worst: every slot holds a walker who
 * covers the whole sensor. So each piece meets each track, and finds it nearer than the one before; and each track
 * that is left over tries to share each piece, and fails at the last test. No stream of frames is known to do this.
 *
 * The lightest UNCLAIMED pieces are moved to where only the tracks that the others took can meet them. So they try to
 * join each of those, and fail at the last test too. */
#include "snn_private.h"

void follow_with_full_tracks(snn_clustering *c, const snn_settings *settings, uint32_t frame, snn_box_sink *sink,
                             void *context) {
    const int32_t width = ONE * SNN_WIDTH, bottom = width + ONE * SNN_HEIGHT, claimed = c->piece_count - UNCLAIMED;
    c->track_count = 2 * SNN_MAX_OBJECTS;
    for (int32_t n = 0; n < c->track_count; n++) {
        snn_track *track = c->tracks[n];
        int32_t step = UNCLAIMED && n >= c->track_count - claimed ? 4 : 0;
        snn_corners box = {{n + step - width, -2 * width}, {width, bottom + step}};
        track->box = track->start = box;
        track->velocity[X] = track->velocity[Y] = track->trusted_frames = 0;
        track->life = 64;
        track->id = NO_ID;
        track->evidence = EVIDENCE_FRAMES * settings->min_spikes;
    }
    for (int32_t n = 0; UNCLAIMED && n < c->piece_count; n++) {
        snn_corners *box = &c->pieces[n]->box;
        box->low[X] = 0, box->high[X] = n < claimed ? ONE : width;
        box->low[Y] = n < claimed ? bottom - 4 * ONE : bottom + 1, box->high[Y] = n < claimed ? bottom : bottom + 3;
    }
    snn_follow_pieces(c, settings, frame, sink, context);
}
