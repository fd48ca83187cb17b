// Where a thread's own stack lies. The slow path may read all of that. Of a stack that the program
// has made, nothing is known.
//
// A program may keep data below the red zone, so the slow path moves to a stack of its own. It
// stays only on a thread's own stack once the program handles signals: a handler would overwrite
// that data too, and a collector scans the stack from where its handler runs.
#ifndef TARE_RUNTIME_SHADOW_BOUNDS_H
#define TARE_RUNTIME_SHADOW_BOUNDS_H

#include "runtime/runtime.h"

// Whether the slow path leaves a thread's own stack too. Handlers are known only while libc has its
// probes; see patches/faults.c for those that do not count.
extern bool leaves_own_stack;

void bounds_find(bool is_first_thread);

// Asks the kernel where the thread's signal handlers run.
void bounds_find_signal_stack(void);

// Finds where the thread's stack is about to overflow, and reports the events that were lost there.
void bounds_watch_overflow(void);

static inline bool is_on_own_stack(uintptr_t address) {
    return address - local.stack.start < local.stack.size;
}

#endif
