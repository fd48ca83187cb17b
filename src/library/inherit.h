// A forked child starts with no figures, but inside the spans and states of the thread that forked.
#ifndef TARE_LIBRARY_INHERIT_H
#define TARE_LIBRARY_INHERIT_H

#include "library/thread_meters.h"

struct inheritance {
    uint32_t runs_begun;
    bool has_meters, lost_track;
    tare_id type, state;
    int64_t id;
    uint32_t depth, pushed;
    struct {
        tare_id name;
        tare_span token;
    } spans[METER_DEPTH];
    tare_id saved_states[METER_DEPTH];
};

// In the parent, before the fork.
void inheritance_save(struct inheritance *saved);

// In the child, once it has its own arena.
void inheritance_restore(const struct inheritance *saved);

#endif
