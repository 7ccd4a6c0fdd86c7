/* What the clustering's three files share. The Python in snn_rpn_model/clustering has the same functions. */
#ifndef SNN_PRIVATE_H
#define SNN_PRIVATE_H

#include <stdbool.h>

#include "snn_clustering.h"
#include "snn_constants.h"

typedef char right_shifts_must_keep_the_sign[-3 >> 1 == -2 ? 1 : -1];

/* Fired cells that touch: the first `size` of the state's `group`. */
typedef struct {
    int32_t size;
    int32_t first[2], last[2]; /* its outermost columns and rows */
} snn_group;

static inline int32_t least(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t most(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int32_t sensor_px(int axis) { return axis == X ? SNN_WIDTH : SNN_HEIGHT; }

/* As a walker is, and neither half of a car. */
static inline bool is_upright(int32_t width, int32_t height) {
    return UPRIGHT_HEIGHT * width <= UPRIGHT_WIDTH * height;
}

/* Adds the group's pieces to the frame's, of which only the heaviest are kept. */
void snn_cut_group(snn_clustering *c, const snn_settings *settings, const snn_group *group);

/* Puts the heaviest piece first. No more may be added after this. */
void snn_sort_pieces(snn_clustering *c);

/* Weighs the sorted pieces against the tracks, and gives the boxes, oldest track first. */
void snn_follow_pieces(snn_clustering *c, const snn_settings *settings, uint32_t frame, snn_box_sink *sink,
                       void *context);

#endif
