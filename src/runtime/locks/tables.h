// Finds a lock's state by its address, and a site by its node and its lock's name. Neither takes a
// lock, and entries are never removed. A child of fork starts with none.
#ifndef TARE_RUNTIME_LOCKS_TABLES_H
#define TARE_RUNTIME_LOCKS_TABLES_H

#include "protocol/locks.h"
#include "runtime/intercepts.h"

// All the waiting for a lock up to a time t is base + waiters * t, in ticks.
struct waiting {
    _Alignas(16) int64_t base;
    int64_t waiters; // in the low half; the high half counts charges
};

struct lock_state {
    _Alignas(64) struct waiting waiting;
    uint64_t charged; // how much of the waiting has been charged to holders
    uintptr_t address;
    uint64_t name;                     // a lock_name, or 0 before its first use
    uint32_t holder, reader, releaser; // sites: the present holder, and the latest of the others
    uint32_t turns, shared_turns, releases;

    // Of a mutex; see `note_taker`. Threads are known by their slots.
    uint16_t regular, taker, streak;
    uint64_t overtaken; // when another thread first took it since `regular` had, or 0
};

enum { STATE_BITS = 20, MOST_STATES = 1 << STATE_BITS };

// Each index is at most half full, so a search ends.
struct lock_indexes {
    _Alignas(64) uint32_t state_count;
    _Alignas(64) uint32_t states_by_address[2 * MOST_STATES];
    uint32_t sites[2 * LOCK_SITES];
    struct lock_state states[MOST_STATES];
};

extern struct lock_tables *lock_figures;  // NULL unless locks are being recorded
extern struct lock_indexes *lock_indexes; // NULL where there was no room

static inline uint32_t lock_hash(uint64_t key) {
    return (uint32_t)(key * 0x9e3779b97f4a7c15 >> 40);
}

struct lock_state *lock_state_search(uintptr_t address, bool added);

// NULL where the table is full, or for a lock that is new unless it may be `added`.
static inline struct lock_state *lock_state_at(uintptr_t address, bool added) {
    if (!lock_indexes)
        return NULL;
    uint32_t first = LOAD(lock_indexes->states_by_address[lock_hash(address) % (2 * MOST_STATES)]);
    return first && lock_indexes->states[first].address == address
               ? &lock_indexes->states[first]
               : lock_state_search(address, added);
}

uint32_t lock_state_number(const struct lock_state *state);
struct lock_state *lock_state_numbered(uint32_t number);

static inline uint64_t packed_name(struct lock_name name) {
    return (uint64_t)name.module << 32 | name.place;
}

static inline bool is_site_for(uint32_t number, uint32_t node, uint64_t name) {
    const struct lock_site *site = &lock_figures->sites[number];
    return number && site->node == node && packed_name(site->name) == name;
}

uint32_t lock_site_search(uint32_t node, struct lock_state *state, enum lock_kind kind);

// The site for this call on a lock, which it names if it is the first. `state` may be NULL. Site 0
// collects what cannot be recorded. Most calls are always on locks of one name, which is then their
// node's newest site.
static inline uint32_t lock_site_for(const struct intercept *call, struct lock_state *state,
                                     enum lock_kind kind) {
    uint32_t node = node_of(call);
    uint32_t newest = LOAD(lock_figures->newest_site_of_node[node]) % LOCK_SITES;
    return state && is_site_for(newest, node, LOAD(state->name))
               ? newest
               : lock_site_search(node, state, kind);
}

#endif
