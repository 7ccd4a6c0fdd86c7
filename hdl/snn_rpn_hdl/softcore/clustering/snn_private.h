/* What the clustering's files share. The Python in snn_rpn_model/clustering has the same functions. */
#ifndef SNN_PRIVATE_H
#define SNN_PRIVATE_H

#include <stdbool.h>

#include "snn_clustering.h"
#include "snn_constants.h"

typedef char right_shifts_must_keep_the_sign[-3 >> 1 == -2 ? 1 : -1];

enum { PITCH = SNN_COLUMNS + 2 };
enum { QUIET, FIRED, SHELTERED }; /* a place in `fired` */

/* Fired cells that touch: the first `size` of the state's `group`. */
typedef struct {
    int32_t size;
    int32_t first[2], last[2]; /* its outermost columns and rows */
} snn_group;

static inline int32_t least(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t most(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int32_t magnitude(int32_t value) { return value < 0 ? -value : value; }
static inline int32_t sensor_px(int axis) { return axis == X ? SNN_WIDTH : SNN_HEIGHT; }

static inline uint8_t *fired_at(snn_clustering *c, int32_t column, int32_t row) {
    return &c->fired[(row + 1) * PITCH + column + 1];
}

static inline int32_t clamp(int32_t value, int32_t low, int32_t high) { return least(most(value, low), high); }

/* `share` is out of ONE. */
static inline int32_t share_of(int32_t value, int32_t share) {
    return (int32_t)(((snn_wide)value * share + ONE / 2) >> FRACTION_BITS);
}

static inline int32_t size(const snn_corners *box, int axis) { return box->high[axis] - box->low[axis]; }
static inline int32_t girth(const snn_corners *box) { return size(box, X) + size(box, Y); }

/* Negative for a gap. */
static inline int32_t overlap(const snn_corners *one, const snn_corners *other, int axis) {
    return least(one->high[axis], other->high[axis]) - most(one->low[axis], other->low[axis]);
}

/* How far the four edges of one box are from another's, in all. */
static inline int32_t distance(const snn_corners *one, const snn_corners *other) {
    int32_t across = magnitude(one->low[X] - other->low[X]) + magnitude(one->high[X] - other->high[X]);
    return across + magnitude(one->low[Y] - other->low[Y]) + magnitude(one->high[Y] - other->high[Y]);
}

static inline bool has_travelled(const snn_track *track) { return track->since_journey < TRUSTED_FRAMES; }

/* The steps of a frame, in their order. */
void snn_predict_tracks(snn_clustering *c, uint32_t frames);
void snn_shelter_cells(snn_clustering *c);
void snn_sift_cells(snn_clustering *c);
void snn_learn_clutter(snn_clustering *c, const snn_settings *settings, uint32_t frames);
/* Adds the group's pieces to the frame's, of which only the heaviest are kept. */
void snn_cut_group(snn_clustering *c, const snn_settings *settings, const snn_group *group);
/* Puts the heaviest piece first. No more may be added after this. */
void snn_sort_pieces(snn_clustering *c);
void snn_follow_pieces(snn_clustering *c, const snn_settings *settings);
void snn_report_tracks(snn_clustering *c, const snn_settings *settings, snn_box_sink *sink, void *context);

/* What those steps ask of each other. */
void snn_match_pieces(snn_clustering *c, const snn_settings *settings);
int32_t snn_density_of(const snn_corners *box, int32_t spikes, int32_t cells);
bool snn_is_jump(const snn_corners *box, int32_t misfit);
int32_t snn_drift(const snn_track *track, int axis);
int32_t snn_clutter_under(const snn_clustering *c, const snn_corners *box);

#endif
