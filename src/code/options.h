// What a plan is to be made for.
#ifndef TARE_CODE_OPTIONS_H
#define TARE_CODE_OPTIONS_H

#include "names/matching.h"

enum plan_scope {
    SCOPE_ALL,
    SCOPE_ENTRIES, // of the C runtime: only what programs call
    SCOPE_HOOKS,   // only what the runtime itself must see
};

struct plan_options {
    enum plan_scope scope;
    bool positions, ticks, boot, heap, locks;
    bool tracing;       // every call is timed, since any may lie below a traced one
    bool whole_runtime; // the C runtime may have a probe in every function
    struct globs excluded, timed, ready, traced;
};

#endif
