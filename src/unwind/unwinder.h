// Finds the open calls of a thread in another process. It passes through stubs, signal frames, the
// vDSO and generated code.
#ifndef TARE_UNWIND_UNWINDER_H
#define TARE_UNWIND_UNWINDER_H

#include "unwind/space.h"
#include "unwind/stack_memory.h"

struct stack_frame {
    uint64_t address; // of the instruction if it was interrupted, else of its call's last byte
    uint64_t slot;    // where its return address lies, or 0 if that is not known
    struct code_site *site; // lasts until the space is next unwound
    bool interrupted;
    bool ends_signal; // it is where a handler returns to, and no call
};

typedef VEC(struct stack_frame) stack_frames_t;

// Replaces `frames`, innermost first. Returns false if the stack is cut: its start was not reached.
bool unwind(struct address_space *space, const struct stack_sample *sample, stack_frames_t *frames);

#endif
