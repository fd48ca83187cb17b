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
};

extern struct lock_tables *lock_figures; // NULL unless locks are being recorded

// NULL where the table is full, or for a lock that is new unless it may be `added`.
struct lock_state *lock_state_at(uintptr_t address, bool added);

uint32_t lock_state_number(const struct lock_state *state);
struct lock_state *lock_state_numbered(uint32_t number);

// The site for this call on a lock, which it names if it is the first. `state` may be NULL. Site 0
// collects what cannot be recorded.
uint32_t lock_site_for(const struct intercept *call, struct lock_state *state, enum lock_kind kind);

#endif
