// The arena that this process writes its meters to.
#ifndef TARE_LIBRARY_ARENA_H
#define TARE_LIBRARY_ARENA_H

#include "meters/layout.h"

#include <tare.h>

enum { CACHE_LINE = 64 }; // allocations are whole ones, so that no two threads write to one

// From now on meters write to this arena. With NULL, they do nothing.
void arena_use(struct meter_arena *arena);

// NULL until something has needed it.
struct meter_arena *arena_if_open(void);

static inline bool is_recording(void) {
    return TARE_ON_;
}

// Zeroes from the heap, never freed. 0 once it is full.
uint32_t arena_allocate(struct meter_arena *arena, size_t size);

static inline void *arena_at(struct meter_arena *arena, uint64_t offset) {
    return (char *)arena + offset;
}

static inline uint32_t arena_offset(const struct meter_arena *arena, const void *address) {
    return (uint32_t)((const char *)address - (const char *)arena);
}

static inline void arena_fault(struct meter_arena *arena, enum meter_fault fault) {
    FETCH_ADD(arena->header.faults[fault], 1);
}

static inline uint64_t arena_now(const struct meter_arena *arena) {
    uint64_t switch_word = LOAD(arena->header.switch_word);
    return recorded_clock(switch_word, ticks_now());
}

// Private memory that costs nothing until it is touched, or NULL.
void *map_sparse(size_t size);

#endif
