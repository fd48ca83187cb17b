// Turns each snapshot of a recording into what happened since the one before.
#ifndef TARE_PROFILE_COMPARE_INTERVAL_H
#define TARE_PROFILE_COMPARE_INTERVAL_H

#include "profile/analysis.h"

// A zeroed one stands at the start of the recording.
struct interval {
    uint64_t ns; // the length of the latest
    uint64_t wall_ns, calls;
    struct map index;
    VEC(uint64_t) earlier;
};

// Subtracts the last snapshot from this one's functions, edges and thread states, and from `all`.
// The tree and the other meters keep their sums.
void interval_advance(struct interval *interval, struct profile *profile,
                      struct analysis *analysis);

void interval_free(struct interval *interval);

#endif
