/* Runs the portable clustering on a frame of words. native.py is the other side. */
#include <stddef.h>

#include "snn_clustering.h"

static void append(void *end, const snn_box *box) { *(*(snn_box **)end)++ = *box; }

size_t state_bytes(void) { return sizeof(snn_clustering); }

int run_frame(snn_clustering *state, const snn_settings *settings, const uint32_t *words, int count, snn_box *boxes) {
    snn_box *end = boxes;
    for (int at = 0; at < count - 1; at += SNN_RECORD_WORDS) snn_clustering_add(state, words + at);
    snn_clustering_end_frame(state, settings, words[count - 1], append, &end);
    return (int)(end - boxes);
}
