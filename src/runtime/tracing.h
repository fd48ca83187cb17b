// The program's own use of ptrace, as by gdb, strace and LeakSanitizer.
#ifndef TARE_RUNTIME_TRACING_H
#define TARE_RUNTIME_TRACING_H

#include "runtime/requests.h"

#include <linux/ptrace.h>

// A thread can have one tracer, so the sampler must hold none while the program attaches. For a
// call of ptrace; this makes it by `perform`, or leaves it to the program.
static inline void trace_alone(struct saved *saved, long (*perform)(struct saved *)) {
    uint64_t kind = saved->argument[0];
    if (!runtime.settings.traced ||
        (kind != PTRACE_TRACEME && kind != PTRACE_ATTACH && kind != PTRACE_SEIZE))
        return;
    request_ask(REQUEST_TRACE, kind == PTRACE_TRACEME ? (uint32_t)SYSTEM_CALL(SYS_gettid)
                                                      : (uint32_t)saved->argument[1]);
    perform(saved);
    request_ask(REQUEST_TRACE, 0);
}

#endif
