// Where indirect jumps out of functions lead. Stubs read the table; see protocol/probe.h.
#ifndef TARE_RUNTIME_SHADOW_JUMP_TARGETS_H
#define TARE_RUNTIME_SHADOW_JUMP_TARGETS_H

#include "runtime/runtime.h"

struct jump_target {
    uintptr_t key, value;
};

extern struct jump_target jump_targets[] __attribute__((visibility("hidden")));

// Whether the thread's last marked jump led to this entry, and not to unprobed code that has since
// returned. The mark is used up, unless a signal's handler has come between.
bool follows_marked_jump(const struct saved *saved);

// Before a module is unmapped, or while no thread is in a stub.
void jump_targets_forget(uintptr_t module, size_t size);

// For a module that loses its probes and runs on.
void jump_targets_retire(uintptr_t module, size_t size);

#endif
