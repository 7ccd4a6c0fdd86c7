/* Each group is cut where it holds two objects, and each piece is trimmed to its spikes.
 *
 * A group's two profiles are summed from its cells once. The sides of a cut inherit theirs: along the cut as two
 * stretches of the parent's, and across it from the test for stagger.
 */
#include "snn_private.h"

#if SNN_BINS

/* Spikes by bin along one axis. */
typedef struct {
    const snn_sum *bins;
    int32_t first, end; /* the bins that are its own; some at either end may be empty */
    int32_t spikes;
    int32_t low, high;                /* the bins left once each end is trimmed */
    snn_wide low_excess, high_excess; /* still to be cut from the first and the last of those, in 1/ONE spikes */
} profile;

typedef struct {
    snn_cell *start, *stop;
    profile along[2];
    bool is_doubtful; /* one of the cuts that made it was at a shallow valley */
} part;

typedef struct {
    int32_t at, floor, peak; /* the peak is the lower of those on its two sides */
} valley;

static inline int32_t length(const profile *p) { return p->high - p->low; }

/* How many bins to each side a valley's floor is also measured, so that it is judged at the object's scale. */
static inline int32_t valley_reach(const part *whole, int axis) {
    return (int32_t)((uint32_t)length(&whole->along[!axis]) / VALLEY_SCALE);
}

/* The bins that a valley keeps from each end of a profile. */
static inline int32_t valley_margin(int32_t reach) { return most(SNN_BINS + 1, reach); }

/* Counts the spikes in a stretch of bins, and trims that share of them from each end. */
static void measure_profile(profile *p, const snn_sum *bins, int32_t first, int32_t end, int32_t trim) {
    const snn_sum *low = bins + first, *high = bins + end;
    int32_t spikes = 0;
    for (const snn_sum *bin = low; bin < high; bin++) spikes += *bin;
    p->bins = bins, p->first = first, p->end = end, p->spikes = spikes;
    if (!spikes) return;
    snn_wide excess = (snn_wide)spikes * trim;
    int32_t left = (int32_t)(excess >> FRACTION_BITS), right = left;
    while (*low <= left) left -= *low++;
    while (high[-1] <= right) right -= *--high;
    p->low = (int32_t)(low - bins), p->low_excess = (snn_wide)left * ONE + (excess & (ONE - 1));
    p->high = (int32_t)(high - bins), p->high_excess = (snn_wide)right * ONE + (excess & (ONE - 1));
}

static inline int32_t trim_of(const snn_settings *settings, int axis) {
    return axis == X ? settings->trim : settings->trim_vertical;
}

/* Sets `bins`, from `first` up to `end`, to the counts of these cells along an axis. */
static void sum_cells(const snn_clustering *c, const snn_cell *start, const snn_cell *stop, int axis, snn_sum *bins,
                      int32_t first, int32_t end) {
    for (snn_sum *bin = bins + first; bin < bins + end; bin += SNN_BINS)
        for (int n = 0; n < SNN_BINS; n++) bin[n] = 0;
    for (const snn_cell *cell = start; cell < stop; cell++) {
        const snn_count *counts = c->counts[cell->at[Y]][cell->at[X]][axis];
        snn_sum *bin = bins + cell->at[axis] * SNN_BINS, sums[SNN_BINS];
        /* All loads come first: a small processor would wait for the store to the same word. */
        for (int n = 0; n < SNN_BINS; n++) sums[n] = (snn_sum)(bin[n] + counts[n]);
        for (int n = 0; n < SNN_BINS; n++) bin[n] = sums[n];
    }
}

static valley deepest_valley(const profile *p, int32_t reach, snn_sum *peaks) {
    valley best = {0, 1, 0};
    const snn_sum *bins = p->bins;
    int32_t margin = valley_margin(reach), start = p->low + margin, stop = p->high - margin;
    int32_t left_peak = 0, right_peak = 0;
    for (int32_t n = 0; n < margin; n++) {
        left_peak = most(left_peak, bins[p->low + n]);
        right_peak = most(right_peak, bins[stop + n]);
    }
    for (int32_t at = stop - 1; at >= start; at--) {
        peaks[at] = (snn_sum)right_peak;
        right_peak = most(right_peak, bins[at]);
    }
    for (int32_t at = start; at < stop; at++) {
        int32_t floor = ((2 * bins[at] + bins[at - reach] + bins[at + reach]) >> 2) + VALLEY_DOUBT;
        int32_t peak = least(left_peak, peaks[at]);
        if ((snn_wide)floor * best.peak < (snn_wide)best.floor * peak) best = (valley){at, floor, peak};
        left_peak = most(left_peak, bins[at]);
    }
    return best;
}

/* Moves the cells before `place` to the front, and gives the first of the others. */
static snn_cell *partition(snn_cell *start, snn_cell *stop, int axis, int32_t place) {
    for (;;) {
        while (start < stop && start->at[axis] < place) start++;
        while (start < stop && stop[-1].at[axis] >= place) stop--;
        if (start == stop) return start;
        snn_cell late = *start;
        *start++ = *--stop;
        *stop = late;
    }
}

/* Gives each side its profile along `axis`. Only the smaller side's cells are read: the other has the rest. */
static void divide_profile(snn_clustering *c, const profile *whole, part sides[2], int axis, int32_t trim, int depth) {
    int small = sides[1].stop - sides[1].start < sides[0].stop - sides[0].start;
    int32_t first = whole->first, end = whole->end;
    const snn_sum *all = whole->bins;
    snn_sum *some = c->profiles[depth + 1][0], *rest = c->profiles[depth + 1][1];
    sum_cells(c, sides[small].start, sides[small].stop, axis, some, first, end);
    for (int32_t at = first; at < end; at += SNN_BINS)
        for (int n = 0; n < SNN_BINS; n++) rest[at + n] = (snn_sum)(all[at + n] - some[at + n]);
    measure_profile(&sides[small].along[axis], some, first, end, trim);
    measure_profile(&sides[!small].along[axis], rest, first, end, trim);
}

/* From 0, where one side spans all of the other, to `full`, where they do not meet. */
static int32_t stagger(const profile *one, const profile *other, int32_t full) {
    if (!one->spikes || !other->spikes) return 0;
    int32_t shorter = least(length(one), length(other));
    int32_t overlap = most(least(one->high, other->high) - most(one->low, other->low), 0);
    return full * (shorter - overlap) / shorter;
}

static inline bool is_below(valley dip, int32_t share) {
    return (snn_wide)dip.floor * ONE < (snn_wide)dip.peak * share;
}

/* Whether each side of a column is upright, as neither half of a car is, and both are too wide for one walker. */
static inline bool is_pair_abreast(const part *whole, int32_t at) {
    const profile *columns = &whole->along[X];
    int32_t height = length(&whole->along[Y]), wider_side = most(at - columns->low, columns->high - at - 1);
    return wider_side * ONE <= height * UPRIGHT_SHAPE && length(columns) * ONE >= height * PAIR_SHAPE;
}

/* Tells whether the deepest valley along an axis parts two objects, and if so fills in the sides. */
static bool split_part(snn_clustering *c, const snn_settings *settings, const part *whole, int axis, int depth,
                       part sides[2]) {
    const profile *along = &whole->along[axis];
    valley dip = deepest_valley(along, valley_reach(whole, axis), c->peaks);
    int32_t limit = axis == X && is_pair_abreast(whole, dip.at) ? settings->valley : 0;
    if (!is_below(dip, limit + settings->stagger)) return false;

    int32_t place = (dip.at - SNN_BINS / 2) / SNN_BINS + 1; /* a cell goes to the side that holds its middle bin */
    snn_cell *middle = partition(whole->start, whole->stop, axis, place);
    if (middle == whole->start || middle == whole->stop) return false;
    sides[0].start = whole->start, sides[0].stop = sides[1].start = middle, sides[1].stop = whole->stop;
    divide_profile(c, &whole->along[!axis], sides, !axis, trim_of(settings, !axis), depth);
    limit += stagger(&sides[0].along[!axis], &sides[1].along[!axis], settings->stagger);
    if (!is_below(dip, limit)) return false;
    sides[0].is_doubtful = sides[1].is_doubtful = whole->is_doubtful || !is_below(dip, share_of(limit, SURE_CUT));
    measure_profile(&sides[0].along[axis], along->bins, along->first, place * SNN_BINS, trim_of(settings, axis));
    measure_profile(&sides[1].along[axis], along->bins, place * SNN_BINS, along->end, trim_of(settings, axis));
    return true;
}

static inline int32_t bin_edge_px(uint32_t bin, int axis) {
    int32_t edge = SNN_MARGIN + (int32_t)(bin / SNN_BINS * SNN_STRIDE + bin % SNN_BINS * SNN_BIN_PX);
    return bin ? least(edge, sensor_px(axis)) : 0;
}

/* Takes the spikes of the two end bins to be evenly spread. */
static void in_pixels(const profile *p, int axis, snn_corners *box) {
    uint32_t first = (uint32_t)p->low, last = (uint32_t)p->high - 1;
    int32_t start = bin_edge_px(first, axis), stop = bin_edge_px(last + 1, axis);
    int32_t low_share = (int32_t)(p->low_excess / p->bins[first]);
    int32_t high_share = (int32_t)(p->high_excess / p->bins[last]);
    box->low[axis] = start * ONE + low_share * (bin_edge_px(first + 1, axis) - start);
    box->high[axis] = stop * ONE - high_share * (stop - bin_edge_px(last, axis));
}

/* The pieces are a heap, with the lightest on top. This puts one in at the top, and lets it sink to its place. */
static void sift_down(snn_piece **heap, int32_t count, snn_piece *piece) {
    int32_t at = 0;
    for (int32_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1]->rank < heap[child]->rank;
        if (piece->rank < heap[child]->rank) break;
        heap[at] = heap[child];
    }
    heap[at] = piece;
}

static void sift_up(snn_piece **heap, int32_t at) {
    snn_piece *piece = heap[at];
    for (; at && piece->rank < heap[(at - 1) >> 1]->rank; at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1];
    heap[at] = piece;
}

/* Once the frame is full, a piece takes the place of the lightest, or is dropped. */
static void keep_piece(snn_clustering *c, const snn_settings *settings, const part *found) {
    snn_wide rank = (snn_wide)found->along[X].spikes * SNN_NEURONS - c->pieces_found++;
    bool full = c->piece_count == SNN_MAX_OBJECTS;
    snn_piece *piece = c->pieces[full ? 0 : c->piece_count];
    if (full) {
        c->rejected.max_objects++;
        c->rejected.max_objects_heavy += least(found->along[X].spikes, piece->spikes) >= settings->min_spikes;
        if (rank < piece->rank) return;
    }
    piece->rank = rank;
    piece->spikes = found->along[X].spikes, piece->cells = (int32_t)(found->stop - found->start);
    piece->owner = 0, piece->is_shared = false, piece->is_doubtful = found->is_doubtful;
    for (int axis = X; axis <= Y; axis++) in_pixels(&found->along[axis], axis, &piece->box);
    if (full)
        sift_down(c->pieces, SNN_MAX_OBJECTS, piece);
    else
        sift_up(c->pieces, c->piece_count++);
}

void snn_sort_pieces(snn_clustering *c) {
    for (int32_t count = c->piece_count - 1; count > 0; count--) {
        snn_piece *lightest = c->pieces[0];
        sift_down(c->pieces, count, c->pieces[count]);
        c->pieces[count] = lightest;
    }
}

/* Cuts a part into pieces, the left or upper side first. */
static void cut_part(snn_clustering *c, const snn_settings *settings, const part *whole, int depth) {
    if (least(whole->along[X].spikes, whole->along[Y].spikes) < LEAST_SPIKES) return;
    part sides[2];
    for (int axis = X; axis <= Y && depth < SNN_MAX_CUT_DEPTH; axis++) {
        bool has_room = length(&whole->along[axis]) > 2 * valley_margin(valley_reach(whole, axis));
        if (has_room && split_part(c, settings, whole, axis, depth, sides)) {
            cut_part(c, settings, &sides[0], depth + 1);
            cut_part(c, settings, &sides[1], depth + 1);
            return;
        }
    }
    keep_piece(c, settings, whole);
}

void snn_cut_group(snn_clustering *c, const snn_settings *settings, const snn_group *group) {
    part whole;
    whole.start = c->group, whole.stop = c->group + group->size, whole.is_doubtful = false;
    for (int axis = X; axis <= Y; axis++) {
        int32_t first = group->first[axis] * SNN_BINS, end = (group->last[axis] + 1) * SNN_BINS;
        sum_cells(c, whole.start, whole.stop, axis, c->profiles[0][axis], first, end);
        measure_profile(&whole.along[axis], c->profiles[0][axis], first, end, trim_of(settings, axis));
    }
    cut_part(c, settings, &whole, 0);
}

#endif
