// A stop makes a long write to a pipe, and a few calls like it, return with only a part done. Many
// programs never expect that, so the thread is made to do the rest before it sees the result.
#ifndef TARE_RECORD_STOPS_TRANSFERS_H
#define TARE_RECORD_STOPS_TRANSFERS_H

#include "record/stops/remainders.h"

#include <sys/user.h>

struct transfer {
    struct user_regs_struct returned; // as the program will find them, with the total so far
    struct next_part part;
    bool is_under_way, entered;
};

// For a thread that has just been interrupted. Returns whether it has been sent on to do the rest.
bool transfer_resume(struct transfer *transfer, uint32_t tid,
                     const struct user_regs_struct *registers);

// For each later stop. Once this returns false, the thread is ready to be let go.
bool transfer_step(struct transfer *transfer, uint32_t tid, bool at_syscall);

#endif
