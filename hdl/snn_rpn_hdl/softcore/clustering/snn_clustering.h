/* The clustering layer of snn-rpn: each frame's proposals become boxes, bit for bit those of the Python model.
 * C99, with no allocation, no floating point and no library. Compile the .c files beside this one.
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

typedef struct snn_track snn_track;

typedef struct {
    snn_corners box;
    snn_corners hull; /* around the boxes of the tracks that have it */
    int32_t spikes, cells;
    snn_wide rank;    /* higher for more spikes, and then for the earlier piece */
    snn_track *owner; /* the track that fits it best, or that it has joined, if any */
    int32_t misfit;   /* of the owner */
    uint8_t is_shared;
    uint8_t is_doubtful; /* a shallow valley cut it off, so only a track of its own keeps it apart */
} snn_piece;

struct snn_track {
    snn_corners box;
    snn_corners seen;     /* this frame's pieces, if `spikes` is not 0; until they are matched, its gate */
    snn_corners start;    /* where its present journey began */
    snn_corners landmark; /* where its last journey ended */
    int32_t velocity[2];  /* per frame */
    int32_t pace[2];      /* its velocity at the landmark */
    snn_piece *piece;     /* the one that it has chosen, if any */
    int32_t overlap;      /* of that piece with its gate */
    int32_t spikes, cells;
    int32_t evidence;      /* a running mean of `spikes` when seen, times EVIDENCE_FRAMES */
    int32_t density;       /* likewise of its spikes per pixel, out of ONE */
    int32_t wobble;        /* a running mean of the distance from `seen` to `box` */
    int32_t id;            /* NO_ID until it is first shown */
    int16_t life;          /* frames that it may still go unseen; negative once it has ended */
    int16_t unseen;        /* frames since it last had a piece */
    uint8_t age;           /* frames in which it had a piece to itself, after its first, up to WOBBLE_FRAMES */
    uint8_t fits;          /* of those, the latest that were where they were expected, up to JOURNEY_FITS */
    uint8_t since_journey; /* in frames, up to TRUSTED_FRAMES */
    unsigned verdict : 3;
    unsigned is_split : 1, was_split : 1; /* it holds two heavy pieces */
    unsigned is_at_border : 1;
    unsigned is_remnant : 1; /* another track has gone on with its id */
    unsigned is_strong : 1;  /* it has travelled steadily, as noise, lamps and foliage do not */
};

/* A square of cells. */
typedef struct {
    int32_t level;     /* of the clutter, in 1/65536 spikes of a cell */
    int32_t surprises; /* this frame's cells that are near the level or above it, and have no shelter */
} snn_block;

struct snn_clustering {
    snn_rejected rejected;
    int32_t fired_count;
#if SNN_BINS
    int32_t pieces_found, piece_count, track_count, last_id;
    int32_t searches; /* for a lost id, in this frame */
    uint32_t frame;   /* the last that had a proposal */
    /* Only these pointers move. Those past the count lead to free slots. */
    snn_piece *pieces[SNN_MAX_OBJECTS];
    snn_track *tracks[2 * SNN_MAX_OBJECTS];
    snn_piece piece_slots[SNN_MAX_OBJECTS];
    snn_track track_slots[2 * SNN_MAX_OBJECTS];
#if SNN_INDEXED
    /* By set, axis and strip, a bit for each track that touches the strip. */
    uint32_t strips[2 * SNN_MAX_OBJECTS / SNN_SET_BITS + 1][2][SNN_STRIPS];
    snn_track *near[2 * SNN_MAX_OBJECTS]; /* what the index last found */
#endif
    snn_block blocks[SNN_BLOCK_ROWS][SNN_BLOCK_COLUMNS];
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
