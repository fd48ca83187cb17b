// A processor goes on with the program's work while a probe still waits for memory. A sample names
// the oldest unfinished instruction, so that work is found in the probe. This gives it back.
#ifndef TARE_RECORD_HARVEST_OVERLAP_H
#define TARE_RECORD_HARVEST_OVERLAP_H

#include "record/sample/time_account.h"

// One for each node. Zeroed, it has no time.
struct overlap {
    uint64_t seen_ns;   // the function's running, outside its probes
    uint64_t hidden_ns; // the work that was found in its probes
    uint64_t due_ns;    // its own part of that, and of what its callees' probes hid
};

// All the charges are added first, then the hidden work is divided, and then each is corrected.
void overlap_add(struct overlap *overlap, const struct charge *charge);
void overlaps_divide(struct overlap *overlaps, const struct profile *profile);
void overlap_correct(const struct overlap *overlap, struct charge *charge);

// The hidden time that goes with some of the running that was seen.
uint64_t overlap_beside(const struct overlap *overlap, uint64_t seen_ns);

#endif
