// Tells the threads that did next to nothing, whose waits would crowd out those that matter.
#ifndef TARE_PROFILE_IDLE_H
#define TARE_PROFILE_IDLE_H

#include "profile/analysis.h"

struct idle_threads {
    bool *is_idle; // by the profile's index; to be freed
    uint64_t count, waiting_ns;
};

// A thread is idle if its time on a CPU is less than `share` of its life, and of the busiest
// thread's too. None is where there are too few to be worth grouping.
struct idle_threads idle_threads_of(const struct analysis *analysis, double share);

#endif
