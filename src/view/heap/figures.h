// The heap's own tables, summed over what the filters leave.
#ifndef TARE_VIEW_HEAP_FIGURES_H
#define TARE_VIEW_HEAP_FIGURES_H

#include "profile/analysis.h"

static inline bool has_heap(const struct analysis *analysis) {
    return profile_has_metric(analysis->profile, METRIC_ALLOCATIONS);
}

// Sizes are kept for each thread and not for each path. So this fails where a filter or --only has
// left a part of a thread's allocations.
bool heap_sizes_of(const struct analysis *analysis, struct heap_sizes sums[SIZE_CLASSES]);

// With `node` in the tree, the largest first.
typedef VEC(struct heap_mapping) heap_mappings_t;
heap_mappings_t heap_mappings_of(const struct analysis *analysis);

#endif
