// The cycle counter on the slow path: the `ticks` clock, and functions whose every call is timed.
#ifndef TARE_RUNTIME_TIMING_H
#define TARE_RUNTIME_TIMING_H

#include "runtime/runtime.h"

// Around the runtime's own work, which is charged to no function. They nest.
uint32_t runtime_enter(struct arena_node *running);
void runtime_leave(uint32_t outer);

// Marks a frame so that its end takes the slow path, which calls timing_stop.
void timing_start(struct frame *frame, uint32_t word);
void timing_stop(struct frame *frame);

#endif
