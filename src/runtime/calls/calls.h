// Single calls; see protocol/calls.h. All of this is for settings.call_details alone.
#ifndef TARE_RUNTIME_CALLS_CALLS_H
#define TARE_RUNTIME_CALLS_CALLS_H

#include "protocol/calls.h"
#include "runtime/runtime.h"

// Where calls are traced, others come here than those that were given to --time.
static inline bool calls_are_measured(uint32_t function) {
    return !runtime.settings.tracing ||
           call_tables(runtime.arena, &runtime.settings)->choices[function % ARENA_FUNCTIONS] &
               CHOICE_TIMED;
}

// Whether the node lies at or below a function that was given to --trace.
bool calls_are_traced(uint32_t node);

// Whether it is known not to.
bool calls_are_outside_trace(uint32_t node);

// Around a call that is measured, once it has been counted. `top` is its node, or 0 if the tree had
// no room for it. `place` is the entry of the thread's
// slowest calls that it has been given, or -1.
void calls_enter(uint32_t top, uint64_t start, const struct saved *saved);
void calls_leave(uint32_t top, uint64_t start, int place);

// Gives the thread its ring, if there is room.
bool calls_find_ring(void);

// At the end of each call that the assembly has left to the C, where calls are traced.
void calls_trace(uint32_t node, uint64_t start, uint64_t end);

#endif
