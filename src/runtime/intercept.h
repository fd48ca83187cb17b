// Stands between a function and its callers, for the functions that plan/intercepts.h names. Their
// stubs count the call as usual, and then come here in place of the function's first instruction.
#ifndef TARE_RUNTIME_INTERCEPT_H
#define TARE_RUNTIME_INTERCEPT_H

#include "runtime/runtime.h"

// The trampoline lays it out just under the caller's return address.
struct intercept {
    uint64_t arguments[6];
    uint64_t registers_after[8]; // as the function left them, for a caller that has seen its code
    uint64_t result;
    uint64_t callee;
    reference_t reference; // to this call's node; 0 where the thread is not recorded
    uint64_t kind;
    uint64_t stub_scratch[3];
};

// What the trampoline calls, on the program's stack. Returns whether it has run the function. If
// not, that runs as if it were not intercepted.
bool on_intercept(struct intercept *call);

// Runs the function, which may have one argument on the stack, and sets `result`.
void intercept_proceed(struct intercept *call);

#endif
