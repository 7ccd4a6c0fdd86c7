/* Stands between the firmware and the clustering, to time the tracks at their worst: every slot holds a walker who
 * covers the whole sensor. So each piece meets each track, and finds it nearer than the one before; and each track
 * that is left over tries to share each piece, and fails at the last test. No stream of frames is known to do this. */
#include "snn_private.h"

void end_frame_with_full_tracks(snn_clustering *c, const snn_settings *settings, uint32_t frame, snn_box_sink *sink,
                                void *context) {
    const int32_t width = ONE * SNN_WIDTH;
    c->track_count = 2 * SNN_MOST_PIECES;
    for (int32_t n = 0; n < c->track_count; n++) {
        snn_track *track = c->tracks[n];
        snn_corners box = {{n - width, -2 * width}, {width, width + ONE * SNN_HEIGHT}};
        track->box = track->start = box;
        track->velocity[X] = track->velocity[Y] = track->trusted_frames = 0;
        track->life = 64;
        track->evidence = EVIDENCE_FRAMES * settings->min_spikes;
    }
    snn_clustering_end_frame(c, settings, frame, sink, context);
}
