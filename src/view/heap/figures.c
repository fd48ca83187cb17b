#include "view/heap/figures.h"

#include "base/compare.h"

#include <string.h>

// A running program may allocate between the readings of its paths and of its sizes.
bool heap_sizes_of(const struct analysis *analysis, struct heap_sizes sums[SIZE_CLASSES]) {
    uint64_t all = 0;
    memset(sums, 0, SIZE_CLASSES * sizeof *sums);
    VEC_EACH (sizes, analysis->profile->heap.sizes) {
        if (analysis->parts[sizes->root].node == NONE)
            continue;
        sums[sizes->size_class].allocations += sizes->allocations;
        sums[sizes->size_class].bytes += sizes->bytes;
        all += sizes->allocations;
    }
    return all && all - all / 100 <= analysis->all.self[METRIC_ALLOCATIONS];
}

static int largest_first(const void *left, const void *right) {
    const struct heap_mapping *a = left, *b = right;
    return COMPARE_KEYS((b->bytes, a->node), (a->bytes, b->node));
}

heap_mappings_t heap_mappings_of(const struct analysis *analysis) {
    heap_mappings_t mappings = {0};
    struct map index = {0};
    VEC_EACH (mapping, analysis->profile->heap.mappings) {
        uint32_t node = analysis->parts[mapping->node].node;
        if (node == NONE)
            continue;
        struct heap_mapping *sum =
            ROW_AT(map_at(&index, node, 0), mappings, (struct heap_mapping){.node = node});
        sum->calls += mapping->calls;
        sum->bytes += mapping->bytes;
    }
    map_free(&index);
    VEC_SORT(mappings, largest_first);
    return mappings;
}
