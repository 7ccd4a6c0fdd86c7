/* Proposals that touch in one frame form a group. Without counts, the union of a group's windows is its box. */
#include "snn_private.h"

void snn_clustering_reset(snn_clustering *c) {
    for (uint32_t n = 0; n < sizeof c->rejected; n++) ((unsigned char *)&c->rejected)[n] = 0; /* with no memset */
    c->fired_count = 0;
    for (uint32_t place = 0; place < sizeof c->fired; place++) c->fired[place] = QUIET;
#if SNN_BINS
    c->track_count = c->last_id = 0;
    c->frame = 0;
    for (int32_t row = 0; row < SNN_BLOCK_ROWS; row++)
        for (int32_t column = 0; column < SNN_BLOCK_COLUMNS; column++)
            c->blocks[row][column].level = c->blocks[row][column].surprises = 0;
    for (int32_t n = 0; n < SNN_MAX_OBJECTS; n++) c->pieces[n] = &c->piece_slots[n];
    for (int32_t n = 0; n < 2 * SNN_MAX_OBJECTS; n++) c->tracks[n] = &c->track_slots[n];
#endif
}

const snn_rejected *snn_clustering_rejected(const snn_clustering *c) { return &c->rejected; }

static inline int32_t record_field(const uint32_t *record, uint32_t start, uint32_t bits) {
    uint32_t value = record[start / 32] >> start % 32;
    if (start % 32 + bits > 32) value |= record[start / 32 + 1] << (32 - start % 32);
    return (int32_t)(value & ((UINT32_C(1) << bits) - 1));
}

void snn_clustering_add(snn_clustering *c, const uint32_t record[SNN_RECORD_WORDS]) {
    int32_t column = record_field(record, 0, SNN_POSITION_BITS);
    int32_t row = record_field(record, SNN_POSITION_BITS, SNN_POSITION_BITS);
    if (column >= SNN_COLUMNS || row >= SNN_ROWS || *fired_at(c, column, row)) return;
    *fired_at(c, column, row) = FIRED;
    c->fired_count++;
#if SNN_BINS
    for (uint32_t axis = X; axis <= Y; axis++)
        for (uint32_t bin = 0; bin < SNN_BINS; bin++) {
            uint32_t start = 2 * SNN_POSITION_BITS + (axis * SNN_BINS + bin) * SNN_COUNT_BITS;
            c->counts[row][column][axis][bin] = (snn_count)record_field(record, start, SNN_COUNT_BITS);
        }
#endif
}

/* Moves the cell at a place, if it fired, from the map to the end of the group. Gives the new end. */
static inline snn_cell *take_cell(snn_cell *end, uint8_t *fired, int32_t column, int32_t row) {
    if (!*fired) return end;
    *fired = QUIET;
    end->at[X] = (snn_place)column;
    end->at[Y] = (snn_place)row;
    return end + 1;
}

/* Takes the group of a fired cell off the map. Cells touch by a side or, without counts, also by a corner. */
static void gather_group(snn_clustering *c, int32_t column, int32_t row, snn_group *group) {
    int32_t left = column, right = column, top = row, bottom = row;
    snn_cell *end = take_cell(c->group, fired_at(c, column, row), column, row);
    for (const snn_cell *cell = c->group; cell < end; cell++) {
        column = cell->at[X], row = cell->at[Y];
        left = least(left, column), right = most(right, column), bottom = most(bottom, row);
        uint8_t *here = fired_at(c, column, row);
        end = take_cell(end, here - PITCH, column, row - 1);
        end = take_cell(end, here - 1, column - 1, row);
        end = take_cell(end, here + 1, column + 1, row);
        end = take_cell(end, here + PITCH, column, row + 1);
#if !SNN_BINS
        end = take_cell(end, here - PITCH - 1, column - 1, row - 1);
        end = take_cell(end, here - PITCH + 1, column + 1, row - 1);
        end = take_cell(end, here + PITCH - 1, column - 1, row + 1);
        end = take_cell(end, here + PITCH + 1, column + 1, row + 1);
#endif
    }
    *group = (snn_group){(int32_t)(end - c->group), {left, top}, {right, bottom}};
    c->fired_count -= group->size;
}

#if !SNN_BINS
static void unite_windows(const snn_group *group, const snn_settings *settings, snn_rejected *rejected,
                          snn_box_sink *sink, void *context) {
    snn_box box = {0};
    box.x = group->first[X] * SNN_STRIDE;
    box.y = group->first[Y] * SNN_STRIDE;
    box.w = least(group->last[X] * SNN_STRIDE + SNN_WINDOW, SNN_WIDTH) - box.x;
    box.h = least(group->last[Y] * SNN_STRIDE + SNN_WINDOW, SNN_HEIGHT) - box.y;
    box.score = FULL_SCORE * group->size / (group->size + EVEN_ODDS_WINDOWS);
    box.id = NO_ID;
    if (box.w * box.h >= settings->min_area) {
        sink(context, &box);
        return;
    }
    int32_t places = (group->last[X] - group->first[X] + 1) * (group->last[Y] - group->first[Y] + 1);
    bool is_solid = group->size >= STRONG_WINDOWS && 4 * group->size >= STRONG_QUARTERS * places;
    rejected->min_area++;
    rejected->min_area_strong += is_solid && 2 * places <= SNN_NEURONS; /* a flood is solid too */
}
#endif

void snn_clustering_end_frame(snn_clustering *c, const snn_settings *settings, uint32_t frame, snn_box_sink *sink,
                              void *context) {
#if SNN_BINS
    if (!c->fired_count) return; /* the tracks then wait, and count this frame in the next gap */
    uint32_t frames = frame - c->frame;
    c->frame = frame;
    c->pieces_found = c->piece_count = 0;
    snn_predict_tracks(c, frames);
    snn_shelter_cells(c);
    snn_sift_cells(c);
    snn_learn_clutter(c, settings, frames);
#endif
    for (uint8_t *seed = c->fired; c->fired_count;) {
        while (!*seed) seed++;
        uint32_t place = (uint32_t)(seed - c->fired);
        snn_group group;
        gather_group(c, (int32_t)(place % PITCH) - 1, (int32_t)(place / PITCH) - 1, &group);
#if SNN_BINS
        snn_cut_group(c, settings, &group);
#else
        unite_windows(&group, settings, &c->rejected, sink, context);
#endif
    }
#if SNN_BINS
    snn_sort_pieces(c);
    snn_follow_pieces(c, settings);
    snn_report_tracks(c, settings, sink, context);
#else
    (void)frame;
#endif
}
