// When time was spent, in bounded memory: slices are merged as the recording grows.
#ifndef TARE_RECORD_SAMPLE_TIMELINE_H
#define TARE_RECORD_SAMPLE_TIMELINE_H

#include "base/map.h"
#include "base/vec.h"

// Times count from the start of the recording.
struct slice {
    uint64_t owner; // a path or a node, in the user's own numbers
    uint64_t start_ns, end_ns;
    uint64_t samples, cpu_ns, waiting_ns;
};

// Zeroed, it is empty.
struct timeline {
    VEC(struct slice) slices;
    struct map slice_of;
    unsigned doublings; // of the span that one owner's slices are merged within
    size_t last;        // the slice that was last added to
};

void timeline_add(struct timeline *timeline, struct slice slice);
void timeline_clear(struct timeline *timeline);

#endif
