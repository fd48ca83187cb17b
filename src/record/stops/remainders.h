// A stop makes some system calls return with only a part done, as a signal would. This knows which
// they are, and by what other call each goes on.
#ifndef TARE_RECORD_STOPS_REMAINDERS_H
#define TARE_RECORD_STOPS_REMAINDERS_H

#include "process/task.h"

struct next_part {
    struct system_call call;
    uint64_t size;    // its result if it does all that it is asked
    uint64_t length;  // the place of a message's length, if the result adds to that, or 0
    bool moves_bytes; // it takes a descriptor, an address, a size and at most one more argument
};

// For a call whose result so far is `done`. False if that is all, or if it may be short by right.
bool next_part_of(uint32_t tid, const struct system_call *call, uint64_t done,
                  struct next_part *part);

// The call's name if a stop can cut it short and nothing can finish it faithfully, or else NULL.
const char *unfinishable_call(uint32_t tid, const struct system_call *call);

#endif
