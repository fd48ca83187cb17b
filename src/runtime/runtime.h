// The state of the runtime in one process and one thread.
//
// Recording may run in a signal handler, and may be interrupted by one that never returns. So it
// takes no lock, makes no system call, and orders its stores so that each leaves a usable state.
#ifndef TARE_RUNTIME_RUNTIME_H
#define TARE_RUNTIME_RUNTIME_H

#include "base/atomics.h"
#include "base/ticks.h"
#include "protocol/arena.h"
#include "runtime/machine.h"

#include <link.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
enum { PAGE = 4096 };

struct local {
    struct frame *top;
    struct arena_thread *thread;
    uintptr_t jump_target;      // of the last indirect jump out of a function
    const uintptr_t *jump_slot; // where the last jump through the PLT read its target
    struct frame *set_aside;    // the real top, while a clone may copy this storage
    bool shared;                // another task uses this storage too
    uint32_t generation;        // the runtime's, when `thread` was set
};

struct runtime {
    struct arena *arena;
    struct arena_settings settings;
    uint32_t process; // in the arena
    uint32_t image, pid;
    uint32_t tid_offset;
    uint32_t generation; // counts the recordings that it has left
    uintptr_t signal_return;
    void *signal_unwinding;
    const struct r_debug *loader;
    bool nested;        // it is in another pid namespace than the recorder
    bool no_counter;    // the program has forbidden itself the cycle counter
    uint64_t mapped[2]; // by the runtime: in all, and as private data
    char arena_path[64];
};

// The linker defines it: the runtime's own dynamic section.
// NOLINTNEXTLINE(readability-redundant-declaration): link.h does not hide it.
extern ElfW(Dyn) _DYNAMIC[] __attribute__((visibility("hidden")));

extern __thread struct local local;
extern struct runtime runtime;
extern struct arena_node *process_nodes;

static inline struct arena_process *this_process(void) {
    return &runtime.arena->processes[runtime.process];
}

// 0 where reading it would fault.
static inline uint64_t read_counter(void) {
    return runtime.no_counter ? 0 : ticks_now();
}

static inline uint32_t number_of(const struct arena_node *node) {
    return (uint32_t)(node - process_nodes);
}

// Takes a free entry of one of the arena's tables, or returns 0.
uint32_t pool_claim(struct pool *pool, uint32_t *owners, uint32_t size, uint32_t owner);

// Private zeroed memory that costs nothing until it is touched, or NULL.
void *map_private(size_t size);

// Part of the arena's file, or NULL.
void *map_shared(long file, size_t size, uint64_t offset);

_Static_assert(offsetof(struct local, thread) == LOCAL_THREAD &&
                   offsetof(struct local, jump_target) == LOCAL_JUMP_TARGET &&
                   offsetof(struct local, jump_slot) == LOCAL_JUMP_SLOT,
               "stubs use thread storage");

#endif
