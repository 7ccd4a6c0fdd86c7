/* Boxes that meet share a strip of the sensor along each axis. An index of them spares weighing all against all. */
#ifndef SNN_INDEX_H
#define SNN_INDEX_H

#include "snn_private.h"

typedef struct {
    snn_track **start, **stop;
} track_list;

static inline int32_t strip_at(int32_t position, int axis) {
    return least(most(position, 0) >> (axis == X ? SNN_STRIP_SHIFT_X : SNN_STRIP_SHIFT_Y), STRIPS - 1);
}

/* Enters a box. Entries come in order, and entry 0 starts a new index. */
static inline void index_box(snn_clustering *c, int32_t entry, const snn_corners *box) {
#if SNN_INDEXED
    for (int axis = X; axis <= Y; axis++) {
        uint32_t *strips = c->strips[entry / SNN_SET_BITS][axis], bit = UINT32_C(1) << entry % SNN_SET_BITS;
        if (entry % SNN_SET_BITS == 0)
            for (int32_t strip = 0; strip < STRIPS; strip++) strips[strip] = 0;
        int32_t first = strip_at(box->low[axis], axis), last = strip_at(box->high[axis], axis);
        for (int32_t strip = first; strip <= last; strip++) strips[strip] |= bit;
    }
#else
    (void)c, (void)entry, (void)box;
#endif
}

/* The entries of one set that touch any of these strips. */
static inline uint32_t in_strips(const uint32_t *strips, int32_t first, int32_t last) {
    uint32_t bits = 0;
    for (int32_t strip = first; strip <= last; strip++) bits |= strips[strip];
    return bits;
}

/* Lists, in order, the entries that may meet a box. Without an index, that is all of them. */
static inline track_list find_near(snn_clustering *c, const snn_corners *box) {
    track_list entries = {c->tracks, c->tracks + c->track_count};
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
    (void)box, (void)strip_at, (void)in_strips;
    return entries;
#endif
}

#endif
