// What --heap and --locks keep in the process, and what their handlers share.
#ifndef TARE_RUNTIME_INTERCEPTS_H
#define TARE_RUNTIME_INTERCEPTS_H

#include "protocol/intercepts.h"
#include "runtime/intercept.h"

// Once the arena is mapped, and before it is unmapped.
void intercepts_begin(void);
void intercepts_end(void);

// Private memory for a table that a child of fork finds empty, or NULL.
void *map_table(size_t size);

// Claims an entry for this process. Once the pool is `full` it is not searched again.
uint32_t site_claim(struct pool *pool, uint32_t *owners, uint32_t size, uint32_t *full);

// A call that blocks may return after its recording has ended, or in a child that a signal handler
// forked. It must then leave the tables alone.
static inline uint64_t recording_identity(void) {
    return (uint64_t)LOAD(runtime.generation) << 32 | LOAD(runtime.process);
}

// 0 where the thread is not recorded, or its tree had no room.
static inline uint32_t node_of(const struct intercept *call) {
    return number_of(node_at(call->reference));
}

void intercept_leave(const struct intercept *call);

// Ends a handler that has run the function. That returned into the runtime, so its exit probe could
// not find the real caller.
static inline bool intercept_finish(const struct intercept *call) {
    if (runtime.settings.positions || (uintptr_t)(call + 1) >= local.timed_sp)
        intercept_leave(call);
    return true;
}

static inline size_t own_thread_slot(void) {
    return (size_t)(local.thread - runtime.arena->threads) % ARENA_THREADS;
}

// Has `handler` called when an exception or a cancellation unwinds the enclosing function, which
// must not be inlined. It is the function's personality routine, and so needs no library.
#define ON_UNWINDING(handler) __asm__(".cfi_personality 0x1b, " #handler)

#endif
