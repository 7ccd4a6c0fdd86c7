/* The clustering layer of snn-rpn: each frame's proposals become boxes, bit for bit those of the Python model.
 * C99, with no allocation, no floating point and no library. Compile the three .c files beside this one.
 *
 *     static snn_clustering clustering;
 *     const snn_settings settings = SNN_DEFAULT_SETTINGS;
 *     snn_clustering_reset(&clustering);
 *     for each frame that the core sends:
 *         for each record: snn_clustering_add(&clustering, record);
 *         snn_clustering_end_frame(&clustering, &settings, the frame's last word, on_box, context);
 */
#ifndef SNN_CLUSTERING_H
#define SNN_CLUSTERING_H

#include <stdint.h>

#include "snn_clustering_config.h" /* with snn_settings, snn_box and snn_rejected */

#ifdef __cplusplus
extern "C" {
#endif

typedef void snn_box_sink(void *context, const snn_box *box);
typedef struct snn_clustering snn_clustering;

/* Forgets everything. The memory may hold anything before. The state points into itself, so do not copy it after. */
void snn_clustering_reset(snn_clustering *clustering);

/* The candidates that each rule has rejected since the reset. The counts wrap, and stay current at this address.
 * If `max_objects_heavy` grows, objects are being lost: export again with a larger max_objects. */
const snn_rejected *snn_clustering_rejected(const snn_clustering *clustering);

/* Takes a record of the open frame, as the core sends it. */
void snn_clustering_add(snn_clustering *clustering, const uint32_t record[SNN_RECORD_WORDS]);

/* Calls `sink` for each box of the frame. Frame numbers rise, may skip and may wrap. */
void snn_clustering_end_frame(snn_clustering *clustering, const snn_settings *settings, uint32_t frame,
                              snn_box_sink *sink, void *context);

/* The rest is private. It stands here so that the caller can place the state. */

#define SNN_NEURONS (SNN_COLUMNS * SNN_ROWS)
#define SNN_MOST_BINS (SNN_BINS * (SNN_COLUMNS > SNN_ROWS ? SNN_COLUMNS : SNN_ROWS))
#define SNN_INDEXED (SNN_MAX_OBJECTS > 64) /* for fewer, an index of the tracks does not repay its memory */
#define SNN_SET_BITS 32                    /* tracks to a set of the index */

typedef struct {
    snn_place at[2]; /* column and row */
} snn_cell;

typedef struct {
    int32_t low[2], high[2]; /* by axis, in 1/256 pixels */
} snn_corners;

typedef struct {
    snn_corners box;
    int32_t spikes;
    snn_wide rank; /* higher for more spikes, and then for the earlier piece */
} snn_piece;

typedef struct {
    snn_corners box;
    snn_corners start;   /* where its present journey began */
    snn_corners seen;    /* this frame's piece, if `spikes` is not 0 */
    int32_t velocity[2]; /* per frame */
    int32_t id;          /* NO_ID until it is first shown */
    int32_t spikes;
    int32_t evidence;       /* a running mean of `spikes` when seen, times EVIDENCE_FRAMES */
    int32_t misfit;         /* the distance from `seen` to `box`, if it may host */
    uint8_t life;           /* frames that it may still go unseen */
    uint8_t trusted_frames; /* for which its last journey still counts */
    uint8_t may_host;       /* its piece could be that of two walkers, and is not yet shared */
    uint8_t fits;           /* frames on end, up to STRONG_FITS, in which its piece was where it was expected */
    uint8_t is_strong;      /* it has travelled steadily, as noise, lamps and foliage do not */
} snn_track;

struct snn_clustering {
    snn_rejected rejected;
    int32_t fired_count;
#if SNN_BINS
    int32_t pieces_found, piece_count, track_count, last_id;
    uint32_t frame; /* the last that had a piece */
    /* Only these pointers move. Those past the count lead to free slots. */
    snn_piece *pieces[SNN_MAX_OBJECTS];
    snn_track *tracks[2 * SNN_MAX_OBJECTS];
    snn_track *hosts[SNN_MAX_OBJECTS];
    snn_piece piece_slots[SNN_MAX_OBJECTS];
    snn_track track_slots[2 * SNN_MAX_OBJECTS];
#if SNN_INDEXED
    /* By set, axis and strip, a bit for each track that touches the strip. */
    uint32_t strips[2 * SNN_MAX_OBJECTS / SNN_SET_BITS + 1][2][SNN_STRIPS];
    snn_track *near[2 * SNN_MAX_OBJECTS]; /* what the index last found */
#endif
    snn_sum profiles[SNN_MAX_CUT_DEPTH + 1][2][SNN_MOST_BINS], peaks[SNN_MOST_BINS];
    snn_count counts[SNN_ROWS][SNN_COLUMNS][2][SNN_BINS];
#endif
    snn_cell group[SNN_NEURONS];
    uint8_t fired[(SNN_ROWS + 2) * (SNN_COLUMNS + 2)]; /* a ring of empty places spares checks at the border */
};

#ifdef __cplusplus
}
#endif
#endif
