// The cycle counter on the slow path: the `ticks` clock, and functions whose every call is timed.
#ifndef TARE_RUNTIME_TIMING_H
#define TARE_RUNTIME_TIMING_H

#include "runtime/runtime.h"

// Around the runtime's own work, which is charged to no function. They nest.
enum inside runtime_enter(void);
void runtime_leave(enum inside outer);

// The thread's position, where `settings.positions` has it kept.
struct arena_node *current_node(void);
void move_to(const struct arena_node *node);

// In assembly, for stubs. The first may go on to on_traced_entry.
void trace_entry(void);
void trace_exit(void);
void on_traced_entry(struct saved *saved);

// A new thread's `local.timing`.
#define TIMING_START                                                                               \
    { .trace_entry = trace_entry, .trace_exit = trace_exit }

// When the thread loses its region.
void timing_forget(void);

// These two stand between runtime_enter and runtime_leave.
void timing_start(const struct saved *saved, const struct arena_node *node);

// Whether a timed call must end at an indirect jump, since the target may have no exit probe. That
// is where --time names functions in several modules, and one of them was planned as if it had all.
bool timing_ends_at_jump(void);

// Ends the timed calls whose return addresses lie below this stack pointer.
void timing_stop_below(uintptr_t sp);

#endif
