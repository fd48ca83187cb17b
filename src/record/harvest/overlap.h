// A processor goes on with the program's work while a probe still waits for memory. A sample names
// the oldest unfinished instruction, so that work is found in the probe. This gives it back.
#ifndef TARE_RECORD_HARVEST_OVERLAP_H
#define TARE_RECORD_HARVEST_OVERLAP_H

#include "record/sample/time_account.h"

struct overlap {
    uint32_t node;
    uint64_t seen_ns;   // the function's running, outside its probes
    uint64_t hidden_ns; // the work that was found in its probes
    uint64_t due_ns;    // its own part of that, and of what its callees' probes hid
};

// Of the nodes that have samples, which in a large tree are few. Zeroed, it has none.
struct overlaps {
    VEC(struct overlap) all;
    struct map of_node;
};

// All the charges are added first, then the hidden work is divided, and then each is corrected.
void overlaps_add(struct overlaps *overlaps, uint32_t node, const struct charge *charge);
void overlaps_divide(struct overlaps *overlaps, const struct profile *profile);
void overlaps_correct(const struct overlaps *overlaps, uint32_t node, struct charge *charge);

// The hidden time that goes with some of the running that was seen in a node.
uint64_t overlaps_beside(const struct overlaps *overlaps, uint32_t node, uint64_t seen_ns);

void overlaps_free(struct overlaps *overlaps);

#endif
