// Plans for a running process before it is stopped, and names the calls that its threads are in.
#ifndef TARE_RECORD_ATTACH_OPEN_CALLS_H
#define TARE_RECORD_ATTACH_OPEN_CALLS_H

#include "record/attach/target.h"
#include "record/recorder.h"

struct open_calls {
    uint64_t loader; // the address of its r_debug
    VEC(struct placed_plan {
        const struct plan *plan;
        uint64_t address;
        uint32_t first;
    })
    plans;
    struct map word_at; // an address, to a stub's word for the function there
    VEC(struct open_frame) frames;
};

// It must be freed even if this fails.
bool open_calls_plan(struct open_calls *calls, struct recorder *recorder,
                     const struct target *target, struct error *error);
void open_calls_free(struct open_calls *calls);

// Fills `frames`.
void open_calls_find(struct open_calls *calls, struct target *target,
                     const struct stopped_thread *thread);

#endif
