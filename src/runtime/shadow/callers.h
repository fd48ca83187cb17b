// Finds the node of the innermost probed function that is running, by unwinding the thread's own
// stack. Slots that are found empty on the way, as after fork or attach, are filled.
#ifndef TARE_RUNTIME_SHADOW_CALLERS_H
#define TARE_RUNTIME_SHADOW_CALLERS_H

#include "runtime/runtime.h"

// From the frame that a return address leads to.
struct arena_node *caller_node(struct machine_frame frame);

// From one that is at any instruction.
struct arena_node *running_node(struct machine_frame frame);

// The same as caller_node, but trusts no slot: the stack may have been running on another thread.
struct arena_node *caller_node_afresh(struct machine_frame frame);

// Whether a call ends at the frame's address. If not, a coroutine is starting there.
bool is_return_to_call(struct machine_frame frame);

#endif
