// The table by which an indirect tail call goes straight into its callee's probe; see
// protocol/probe.h.
#ifndef TARE_RUNTIME_SHADOW_JUMP_TARGETS_H
#define TARE_RUNTIME_SHADOW_JUMP_TARGETS_H

#include "runtime/runtime.h"

struct jump_target {
    uintptr_t function, probe;
};

extern struct jump_target jump_targets[] __attribute__((visibility("hidden")));

// Does nothing where another function has the place already.
void jump_targets_add(uintptr_t function, uintptr_t probe);

// Before these stubs are unmapped.
void jump_targets_forget(uintptr_t stubs, size_t size);

#endif
