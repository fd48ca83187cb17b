// Two profiles side by side, function by function.
#ifndef TARE_PROFILE_COMPARE_DIFF_H
#define TARE_PROFILE_COMPARE_DIFF_H

#include "profile/analysis.h"

enum side { OLD, NEW, SIDES };

enum cause {
    CAUSE_UNCHANGED,
    CAUSE_NOISE,
    CAUSE_WHOLE_RUN,
    CAUSE_BUSIER_MACHINE,
    CAUSE_IDLER_MACHINE,
    // The rest are the program's own doing.
    CAUSE_APPEARED,
    CAUSE_VANISHED,
    CAUSE_MORE_CALLS,
    CAUSE_FEWER_CALLS,
    CAUSE_SLOWER,
    CAUSE_FASTER,
    CAUSE_MORE_AND_SLOWER,
    CAUSE_MORE_AND_FASTER,
    CAUSE_FEWER_AND_SLOWER,
    CAUSE_FEWER_AND_FASTER,
    CAUSE_WAITS_LONGER,
    CAUSE_WAITS_LESS,
    CAUSE_SLOWER_CALLS,
    CAUSE_FASTER_CALLS,
};

// A function in either profile or both. It sums the copies that a compiler made of it.
struct change {
    uint32_t function[SIDES];   // one of them, or NONE
    struct cost cost[SIDES];    // its own figures, without totals
    uint64_t blocked_ns[SIDES]; // the part of its waiting that was not for a CPU
    enum cause cause;
};

struct diff {
    const struct analysis *analysis[SIDES];
    enum metric metric;
    VEC(struct change) changes; // the largest change in the metric first
    uint32_t *change_of[SIDES]; // by function; NONE for one that is not listed
    size_t apart;               // unnamed or ambiguous functions that could not be paired
    double run_ratio; // new over old, for the time of a typical call; 1 where that is not clear
};

// Causes are of the time, or with METRIC_CPU of the time on a CPU alone.
struct diff diff_by(const struct analysis *old, const struct analysis *new, enum metric metric);

// Sets each change's `cause`, and `run_ratio`.
void find_causes(struct diff *diff);

// The side to take a change's name from.
enum side naming_side(const struct change *change);

// A few words, such as "called more often" or "slower per call".
const char *cause_text(enum cause cause);

// False where noise, the machine or the whole run's pace explains the change.
static inline bool cause_is_real(enum cause cause) {
    return cause >= CAUSE_APPEARED;
}

void diff_free(struct diff *diff);

#endif
