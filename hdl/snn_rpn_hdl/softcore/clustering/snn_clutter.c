/* Foliage, water and rain fire neurons in gusts, which the core's background cannot learn. This drops those cells.
 *
 * Each block of cells follows the level of spikes that its cells seldom pass. Steady tracks shelter the cells that they
 * cover from being learnt, so a busy lane is not clutter.
 */
#include "snn_private.h"

#if SNN_BINS

/* The column or row of the cell that holds a position. */
static inline int32_t place_at(int32_t position, int axis) {
    uint32_t pixel = (uint32_t)most((position >> FRACTION_BITS) - SNN_MARGIN, 0);
    return least((int32_t)(pixel / SNN_STRIDE), (axis == X ? SNN_COLUMNS : SNN_ROWS) - 1);
}

/* At the middle of a box, in spikes per pixel out of ONE. */
int32_t snn_clutter_under(const snn_clustering *c, const snn_corners *box) {
    int32_t column = place_at((box->low[X] + box->high[X]) >> 1, X), row = place_at((box->low[Y] + box->high[Y]) >> 1, Y);
    int32_t level = most(c->blocks[row >> BLOCK_SHIFT][column >> BLOCK_SHIFT].level, 0);
    return (level >> FRACTION_BITS) / (SNN_STRIDE * SNN_STRIDE);
}

static inline bool gives_shelter(const snn_track *track) {
    bool is_steady = track->age > 0 && track->wobble <= STEADY_WOBBLE + share_of(girth(&track->box), STEADY_SHARE);
    return track->unseen <= SHELTER_FRAMES && (is_steady || has_travelled(track));
}

/* The oldest tracks come first, and the work is bounded. */
void snn_shelter_cells(snn_clustering *c) {
    int32_t room = SHELTER_AREAS * SNN_NEURONS;
    for (int32_t n = 0; n < c->track_count; n++) {
        if (!gives_shelter(c->tracks[n])) continue;
        const int32_t *low = c->tracks[n]->box.low, *high = c->tracks[n]->box.high;
        int32_t left = place_at(low[X] - SHELTER_MARGIN, X), right = place_at(high[X] + SHELTER_MARGIN, X);
        int32_t top = place_at(low[Y] - SHELTER_MARGIN, Y), bottom = place_at(high[Y] + SHELTER_MARGIN, Y);
        room -= (right - left + 1) * (bottom - top + 1);
        if (room < 0) break;
        for (int32_t row = top; row <= bottom; row++)
            for (uint8_t *place = fired_at(c, left, row), *last = fired_at(c, right, row); place <= last; place++)
                if (*place) *place = SHELTERED;
    }
}

/* Takes the cells under their block's level off the map, and counts the surprises. */
void snn_sift_cells(snn_clustering *c) {
    int32_t dropped = 0;
    for (int32_t row = 0; row < SNN_ROWS; row++) {
        uint8_t *place = fired_at(c, 0, row);
        for (int32_t column = 0; column < SNN_COLUMNS; column++, place++) {
            if (!*place) continue;
            snn_block *block = &c->blocks[row >> BLOCK_SHIFT][column >> BLOCK_SHIFT];
            int32_t level = block->level >> FRACTION_BITS, spikes = 0;
            for (int n = 0; n < SNN_BINS; n++) spikes += c->counts[row][column][X][n];
            if (*place == SHELTERED)
                level = share_of(level, SHELTERED_SHARE);
            else
                block->surprises += spikes * SURPRISE_GAIN > level;
            if (spikes * ONE < level) *place = QUIET, dropped++;
        }
    }
    c->fired_count -= dropped;
    c->rejected.clutter += (uint32_t)dropped;
}

/* A level rises with each surprise and falls with time, so it comes to rest where surprises are rare. */
void snn_learn_clutter(snn_clustering *c, const snn_settings *settings, uint32_t frames) {
    int32_t ceiling = SNN_STRIDE * SNN_STRIDE * CLUTTER_CEILING * ONE;
    int32_t fall = CLUTTER_FALL * (frames < LONGEST_FALL ? (int32_t)frames : LONGEST_FALL);
    for (int32_t row = 0; row < SNN_BLOCK_ROWS; row++)
        for (int32_t column = 0; column < SNN_BLOCK_COLUMNS; column++) {
            snn_block *block = &c->blocks[row][column];
            int32_t step = (least(block->surprises, MOST_SURPRISES) * ONE - fall) * settings->clutter_rate;
            block->level = clamp(block->level + step, -CLUTTER_FLOOR * ONE, ceiling), block->surprises = 0;
        }
}

#endif
