// The state of the runtime in one process and one thread.
//
// Recording may run in a signal handler, and may be interrupted by one that never returns. So it
// takes no lock, seldom makes a system call, and orders its stores so that each leaves a usable
// state.
#ifndef TARE_RUNTIME_RUNTIME_H
#define TARE_RUNTIME_RUNTIME_H

#include "base/atomics.h"
#include "base/ticks.h"
#include "protocol/rows.h"
#include "protocol/timing.h"
#include "runtime/machine.h"

#include <link.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
enum { PAGE = 4096 };

struct stack_bounds {
    uintptr_t start, size;
};

struct local {
    struct row_entry *table;
    uintptr_t shadow;
    const void *trusted; // see TRUSTED_RETURNS
    struct arena_thread *thread;
    uintptr_t jump_target;      // of the last indirect jump out of a function
    const uintptr_t *jump_slot; // where the last jump through the PLT read its target
    uintptr_t jump_sp;
    uintptr_t timed_sp; // of the innermost timed call
    struct stack_bounds stack, signal_stack;
    uintptr_t spare_stack;    // its top, or 0 while it is in use
    struct {                  // for probes that must not be what overflows the stack
        uintptr_t start, end; // between these they skip the slow path
        uint64_t is_watched, skips;
        uint64_t kept[5]; // what other probes keep under the stack pointer
    } overflow;
    struct region *region; // NULL while the thread is not recorded
    struct index *index;
    struct held_jump { // a mark that a signal's handler must leave to the code that it interrupted
        uintptr_t sp, target; // 0 if there is none
        const uintptr_t *slot;
        uintptr_t handler_sp;
    } held_jump;
    struct timing timing;
    bool past_signal;    // the call being entered is made by a signal handler
    bool shared;         // another task uses this storage too
    uint32_t generation; // the runtime's, when `thread` was set
};

struct runtime {
    struct arena *arena;
    struct arena_settings settings;
    uint32_t process; // in the arena
    uint32_t image, pid;
    uint32_t first_tid; // of the thread that has the first stack
    uint32_t tid_offset;
    uint32_t generation; // counts the recordings that it has left
    void *blank;         // as many zeroes as a stub can reach
    uintptr_t signal_return;
    const struct r_debug *loader;
    bool nested;        // it is in another pid namespace than the recorder
    bool no_counter;    // the program has forbidden itself the cycle counter
    bool sandboxed;     // it has restricted its own system calls
    uint64_t mapped[2]; // by the runtime: in all, and as private data
    char arena_path[64];
};

// The linker defines it: the runtime's own dynamic section.
// NOLINTNEXTLINE(readability-redundant-declaration): link.h does not hide it.
extern ElfW(Dyn) _DYNAMIC[] __attribute__((visibility("hidden")));

extern const ElfW(Ehdr) __ehdr_start[] __attribute__((visibility("hidden")));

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

// A process that was attached to may have entered a sandbox unseen.
static inline bool may_make_unusual_calls(void) {
    return !runtime.sandboxed && *runtime.arena_path;
}

static inline bool is_in_runtime(uintptr_t address) {
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)_DYNAMIC;
}

static inline bool is_signal_return(uintptr_t address) {
    return address == runtime.signal_return || address == (uintptr_t)return_from_fault;
}

// Stands in where there is no node. Nothing is ever found under it.
static inline struct arena_node *nowhere(void) {
    return process_nodes;
}

static inline struct arena_node *node_at(reference_t reference) {
    return (struct arena_node *)((char *)process_nodes + reference.node);
}

static inline reference_t reference_to(const struct arena_node *node) {
    uint32_t row = node->only_jumps ? LOAD(node->tail_row) : LOAD(node->row);
    return (reference_t){{row, (uint32_t)((const char *)node - (char *)process_nodes)}};
}

static inline uint32_t number_of(const struct arena_node *node) {
    return (uint32_t)(node - process_nodes);
}

// Takes a free entry of one of the arena's tables, or returns 0.
uint32_t pool_claim(struct pool *pool, uint32_t *owners, uint32_t size, uint32_t owner);

// Asks the kernel whether a word can be read. In a sandbox it does not, and says yes.
bool is_readable(uintptr_t address);

// Private zeroed memory that costs nothing until it is touched, or NULL.
void *map_private(size_t size);

// Part of the arena's file, or NULL.
void *map_shared(long file, size_t size, uint64_t offset);

_Static_assert(offsetof(struct local, shadow) == LOCAL_SHADOW &&
                   offsetof(struct local, trusted) == LOCAL_TRUSTED &&
                   offsetof(struct local, thread) == LOCAL_THREAD &&
                   offsetof(struct local, jump_target) == LOCAL_JUMP_TARGET &&
                   offsetof(struct local, jump_slot) == LOCAL_JUMP_SLOT &&
                   offsetof(struct local, jump_sp) == LOCAL_JUMP_SP &&
                   offsetof(struct local, held_jump) == LOCAL_HELD_JUMP_SP &&
                   offsetof(struct local, timed_sp) == LOCAL_TIMED_SP &&
                   offsetof(struct local, timing) == LOCAL_TIMING &&
                   offsetof(struct local, stack) == LOCAL_STACK &&
                   offsetof(struct local, signal_stack) == LOCAL_SIGNAL_STACK &&
                   offsetof(struct local, spare_stack) == LOCAL_SPARE_STACK &&
                   offsetof(struct local, overflow) == LOCAL_OVERFLOW_START &&
                   offsetof(struct local, region) == LOCAL_OVERFLOW_KEPT_END,
               "stubs use thread storage");

#endif
