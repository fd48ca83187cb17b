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

// These two stand between runtime_enter and runtime_leave.
void timing_start(const struct saved *saved, const struct arena_node *node);

// Ends the timed calls whose return addresses lie below this stack pointer.
void timing_stop_below(uintptr_t sp);

#endif
