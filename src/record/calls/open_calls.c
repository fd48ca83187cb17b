#include "record/calls/open_calls.h"

#include "protocol/rows.h"
#include "record/row_tables.h"

static struct timed_start *stack_of(const struct recorder *recorder, uint32_t thread) {
    return open_calls_of(table_of(recorder, thread), &recorder->settings);
}

static bool began_after_stop(const struct recorder *recorder, const struct timed_start *call) {
    const struct clock *clock = &recorder->clock;
    return !recorder->on && clock->ns + clock_to_ns(clock, excess(call->ticks, clock->ticks)) >
                                recorder->recorded.set_ns;
}

// A thread that has forbidden itself the counter has calls with no time.
open_calls_t open_calls_read(const struct recorder *recorder, uint32_t thread) {
    const struct timed_start *stack = stack_of(recorder, thread);
    open_calls_t calls = {0};
    if (LOAD(recorder->arena->threads[thread].no_counter))
        return calls;
    for (size_t i = 1; i < MOST_OPEN_CALLS && LOAD(stack[i].node); i++) {
        struct timed_start call = stack[i];
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (call.node != LOAD(stack[i].node) || call.ticks != LOAD(stack[i].ticks) ||
            began_after_stop(recorder, &call))
            break;
        VEC_PUSH(calls, call);
    }
    return calls;
}

void open_calls_clear(const struct recorder *recorder, uint32_t thread) {
    struct timed_start *stack = stack_of(recorder, thread);
    for (size_t i = 1; i < MOST_OPEN_CALLS && stack[i].node; i++)
        stack[i].node = 0;
}
