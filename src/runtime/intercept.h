// Stands between a function and its callers, for the functions that plan/intercepts.h names. Their
// stubs count the call as usual, and then come here in place of the function's first instruction.
#ifndef TARE_RUNTIME_INTERCEPT_H
#define TARE_RUNTIME_INTERCEPT_H

#include "runtime/runtime.h"

// The trampoline lays it out just under the caller's return address.
struct intercept {
    uint64_t arguments[6];
    uint64_t registers_after[8]; // as the function left them, for a caller that has seen its code
    struct arena_node *node;     // of this call, or NULL where the thread is not recorded
    uint64_t declined;           // set it to have the function run as if it were not intercepted
    uint64_t callee, reference;
    uint64_t alignment, kind;
    uint64_t stub_scratch[3];
};

// Returns the function's result. It runs on the program's stack.
uint64_t on_intercept(struct intercept *call);

// What the trampoline calls.
uint64_t run_intercept(struct intercept *call);

// Runs the function, which may have one argument on the stack.
uint64_t intercept_proceed(const struct intercept *call);

#endif
