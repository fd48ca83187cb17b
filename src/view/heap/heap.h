// The heap's sections of the report. Each prints nothing for a recording without --heap.
#ifndef TARE_VIEW_HEAP_HEAP_H
#define TARE_VIEW_HEAP_HEAP_H

#include "profile/compare/heap_growth.h"
#include "view/text/report.h"

#include <jansson.h>

// What holds the peak, what leaks and what churns, in `limit` paths each.
void print_heap(struct report *report, size_t limit);

// What allocates the most bytes, the size over time, the sizes of blocks, and mmap.
void print_heap_details(struct report *report, size_t limit);

void print_heap_growth(struct report *report, const struct heap_growth *growth,
                       uint64_t interval_ns, size_t limit);

// Adds the details to the report's own "heap" object.
void add_heap_json(json_t *root, const struct analysis *analysis);

#endif
