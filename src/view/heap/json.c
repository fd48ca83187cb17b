#include "view/heap/figures.h"
#include "view/heap/heap.h"
#include "view/json/paths.h"
#include "view/json/values.h"

static void add_sizes(json_t *heap, const struct analysis *analysis) {
    struct heap_sizes sizes[SIZE_CLASSES];
    if (!heap_sizes_of(analysis, sizes))
        return;
    for (uint32_t i = 0; i < SIZE_CLASSES; i++) {
        if (!sizes[i].allocations)
            continue;
        json_t *row = json_add_row(heap, "sizes");
        json_set_number(row, "up_to", UINT64_C(1) << i);
        json_set_number(row, "allocations", sizes[i].allocations);
        json_set_number(row, "bytes", sizes[i].bytes);
    }
}

void add_heap_json(json_t *root, const struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    json_t *heap = json_object_get(root, "heap");
    if (!heap)
        return;
    add_sizes(heap, analysis);
    VEC_EACH (point, profile->heap.timeline) {
        json_t *row = json_add_row(heap, "timeline");
        json_set_number(row, "pid", profile->processes.items[point->process].pid);
        json_set_number(row, "ns", point->ns);
        json_set_number(row, "bytes", point->bytes);
    }
    heap_mappings_t mappings = heap_mappings_of(analysis);
    VEC_EACH (mapping, mappings) {
        json_t *row = json_add_row(heap, "mappings");
        json_set_number(row, "calls", mapping->calls);
        json_set_number(row, "bytes", mapping->bytes);
        json_set_path(row, analysis, mapping->node);
    }
    VEC_FREE(mappings);
}
