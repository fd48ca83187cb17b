// Frames that were left without a return. Those of a coroutine come back, on any thread, and so do
// a parent's in its forked child. The rest are overwritten in time.
#ifndef TARE_RUNTIME_PARKING_H
#define TARE_RUNTIME_PARKING_H

#include "runtime/runtime.h"

struct parked {
    int64_t sp;
    int64_t link; // the `sp` of the frame below; once `turned`, of the one above
    uint32_t function, jumped_from;
    bool turned;
};

// Makes the table, or empties it.
bool parking_create(void);

void parking_put(const struct parked *frame);
struct parked *parking_find(int64_t sp);
void parking_remove(struct parked *frame);

#endif
