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

// A call that found no room in the tree stands on a node that is not in the arena.
static inline bool has_node(const struct intercept *call) {
    return (uintptr_t)call->node - (uintptr_t)process_nodes <
           arena_node_count(&runtime.settings) * sizeof *process_nodes;
}

static inline size_t own_thread_slot(void) {
    return (size_t)(local.thread - runtime.arena->threads) % ARENA_THREADS;
}

// Has `handler` called when an exception or a cancellation unwinds the enclosing function, which
// must not be inlined. It is the function's personality routine, and so needs no library.
#define ON_UNWINDING(handler) __asm__(".cfi_personality 0x1b, " #handler)

#endif
