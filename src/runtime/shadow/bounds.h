// Where a thread's own stack lies. The slow path may use that, as a signal handler would, and may
// read all of it. Of a stack that the program has made, nothing is known.
#ifndef TARE_RUNTIME_SHADOW_BOUNDS_H
#define TARE_RUNTIME_SHADOW_BOUNDS_H

#include "runtime/runtime.h"

void bounds_find(bool is_first_thread);

// Asks the kernel where the thread's signal handlers run.
void bounds_find_signal_stack(void);

// Finds where the thread's stack is about to overflow, and reports the events that were lost there.
void bounds_watch_overflow(void);

static inline bool is_on_own_stack(uintptr_t address) {
    return address - local.stack.start < local.stack.size;
}

#endif
