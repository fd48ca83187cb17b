// Which call paths hold more of the heap than in the previous snapshot of a recording.
#ifndef TARE_PROFILE_COMPARE_HEAP_GROWTH_H
#define TARE_PROFILE_COMPARE_HEAP_GROWTH_H

#include "profile/analysis.h"

struct growing_path {
    uint32_t node; // in the latest analysis's tree
    uint64_t bytes;
};

// A zeroed one compares the first snapshot with an empty heap.
struct heap_growth {
    VEC(struct growing_path) paths; // the fastest first
    struct map index;
    VEC(uint64_t) live;
};

void heap_growth_advance(struct heap_growth *growth, const struct analysis *analysis);
void heap_growth_free(struct heap_growth *growth);

#endif
