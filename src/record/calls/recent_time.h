// A call is known to be slow only once it has ended, so a thread's samples are kept by time until
// it is clear that they lie in none of its slowest calls.
#ifndef TARE_RECORD_CALLS_RECENT_TIME_H
#define TARE_RECORD_CALLS_RECENT_TIME_H

#include "model/model.h"

struct recorder;

// `ns` spent at one position and in one state, at some time between the other two.
struct stretch {
    uint32_t node; // as in a position, so 0 where it is not known
    enum os_state state;
    uint64_t start_ns, end_ns, ns;
    bool by_position; // so the node is one of the arena
};

typedef VEC(struct stretch) stretches_t;

// Each of these is for the thread in that slot of the arena, and only its sampler may add.
void recent_time_add(const struct recorder *recorder, uint32_t slot, struct stretch stretch);
stretches_t recent_time_of(uint32_t slot);
void recent_time_clear(uint32_t slot);

// How much of a stretch belongs to a call.
uint64_t stretch_within(const struct stretch *stretch, uint64_t start_ns, uint64_t end_ns);

#endif
