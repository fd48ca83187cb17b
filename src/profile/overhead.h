// Takes the probes' cost out of measured time.
#ifndef TARE_PROFILE_OVERHEAD_H
#define TARE_PROFILE_OVERHEAD_H

#include "model/model.h"

uint64_t ticks_to_ns(const struct profile *profile, uint64_t ticks);

// Each node's self time without overhead, in nanoseconds; to be freed.
uint64_t *net_self_ns(const struct profile *profile);

// Rewrites the nodes in nanoseconds, with the probes' cost as net_self_ns finds it, so that `self`
// is the sum of `overhead`, `waiting` and time on a CPU. No figure that is shown changes.
void settle_times(struct profile *profile);

#endif
