// The tables of --locks in the arena's extension, where they follow those of --heap.
#ifndef TARE_PROTOCOL_LOCKS_H
#define TARE_PROTOCOL_LOCKS_H

#include "model/locks.h"
#include "protocol/heap.h"

enum { LOCK_SITES = 1 << 19 }; // alive at one time, in all processes

// What a lock is known by. A static lock has a module, which is the number of its first function,
// and an offset in it. Any other has no module, and the node that first used it.
struct lock_name {
    uint32_t module, place;
};

// One thread's calls of one lock function by one path, on the locks of one name. Times are in
// ticks.
struct lock_site {
    _Alignas(64) uint64_t acquisitions; // only the site's thread writes these four
    uint64_t contended, waited;
    uint64_t new_locks; // that it was the first to use
    uint64_t caused;
    struct lock_name name;
    uint32_t kind, node;
    uint32_t next; // of the same node
};

enum { MOST_READ_LOCKS = 8 };

struct lock_thread {
    _Alignas(64) uint64_t waiting_since; // 0 unless it is waiting for a lock
    uint32_t waiting_site, waiting_lock;
    uint32_t holding_site; // of the holder when that wait began
    struct {
        uint32_t lock, site;
    } reading[MOST_READ_LOCKS]; // the locks that it shares with other readers
};

struct lock_process {
    uint64_t without_site;  // calls that are in no figure
    uint64_t without_state; // calls that were counted, but whose holders are not known
};

struct lock_tables {
    struct pool site_pool;
    uint32_t full;                    // no site is free, so none is looked for
    uint64_t counting_since;          // the clock at the last reset: waits count from then on
    int64_t clock;                    // see lock_clock
    uint32_t site_owners[LOCK_SITES]; // processes
    struct lock_process processes[ARENA_PROCESSES];
    struct lock_thread threads[ARENA_THREADS];
    struct lock_site sites[LOCK_SITES];
    uint32_t newest_site_of_node[];
};

// Waits are timed by a clock that stands while the recording is stopped. `state` is how far it lags
// behind the cycle counter, or else the complement of the time at which it stands.
static inline uint64_t lock_clock(int64_t state, uint64_t ticks) {
    return state < 0 ? (uint64_t)~state : ticks - (uint64_t)state;
}

static inline size_t lock_tables_size(const struct arena_settings *settings) {
    size_t size = sizeof(struct lock_tables) + arena_node_count(settings) * sizeof(uint32_t);
    return settings->locks ? size : 0;
}

static inline struct lock_tables *lock_tables(struct arena *arena,
                                              const struct arena_settings *settings) {
    return (void *)((char *)heap_tables(arena, settings) + heap_tables_size(settings));
}

#endif
