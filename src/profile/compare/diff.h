// Two profiles side by side, function by function.
#ifndef TARE_PROFILE_COMPARE_DIFF_H
#define TARE_PROFILE_COMPARE_DIFF_H

#include "profile/analysis.h"

enum side { OLD, NEW, SIDES };

// A function in either profile or both. It sums the copies that a compiler made of it.
struct change {
    uint32_t function[SIDES];   // one of them, or NONE
    struct cost cost[SIDES];    // calls and self times
    uint64_t blocked_ns[SIDES]; // the part of its waiting that was not for a CPU
};

struct diff {
    const struct analysis *analysis[SIDES];
    VEC(struct change) changes; // the largest change in self time first
    uint32_t *change_of[SIDES]; // by function; NONE for one that is not listed
    size_t apart;               // unnamed or ambiguous functions that could not be paired
};

struct diff diff_of(const struct analysis *old, const struct analysis *new);

// The largest change in calls first. After this, `change_of` is no longer there.
void diff_sort_by_calls(struct diff *diff);

// The side to take a change's name from.
enum side naming_side(const struct change *change);

// A few words, such as "called more often" or "slower per call".
const char *change_cause(const struct diff *diff, const struct change *change);

void diff_free(struct diff *diff);

#endif
