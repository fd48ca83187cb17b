// A thread's own part of the arena, which it writes without locks.
#ifndef TARE_LIBRARY_THREAD_METERS_H
#define TARE_LIBRARY_THREAD_METERS_H

#include "base/own_memory.h"
#include "library/arena.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define SLOW_PATH static __attribute__((noinline))

enum { RECENT_CELLS = 256, RECENT_SCOPES = 128, RECENT_STATES = 128 };

struct slot {
    uint64_t key; // 0 where the slot is free
    uint64_t cell;
};

// Readers see only `shared` and `frames`, so the rest may hold pointers.
struct thread_meters {
    struct meter_arena *arena;
    uint64_t switch_word; // the switch as it last saw it, if on, or NOT_READY
    uint64_t lag;         // of the recorded clock, behind the counter
    struct slot *slots;
    uint64_t slot_mask, cells;
    struct meter_span *ring;
    uint64_t ring_mask;
    uint32_t pushed;        // states, counting those beyond METER_DEPTH
    uint32_t later_threads; // the record that its owners share once threads are over their limit
    bool lost_track;        // its thread has changed state while recording was stopped
    bool taken;

    struct meter_cell *recent[RECENT_CELLS]; // counters, gauges and histograms used since a clear
    struct recent_scope {
        uint32_t name, owner;
        uint64_t cell;
    } scopes[RECENT_SCOPES]; // a cache before `slots`
    struct recent_state {
        uint32_t name, cell;
    } states[RECENT_STATES]; // another, for the thread that has the meters now

    struct meter_cell lost; // of the scopes that found no room; readers never see it

    struct meter_block shared;
    struct meter_frame frames[1 + METER_DEPTH];
    uint32_t saved_states[METER_DEPTH];
};

#define NOT_READY UINT64_MAX

extern __thread struct this_thread {
    // The switch as this thread last saw it; or, inside a meter, the complement of an address on
    // its stack. If it equals the switch now, the thread has meters, is recording, has missed no
    // clear, and is not in a signal handler that interrupted a meter.
    uint64_t ready;
    struct thread_meters *meters;
    uint32_t record; // its meter_thread
    bool ending;
} this_thread;

// `at_exit` is called as each thread that has used a meter ends.
void threads_begin(void (*at_exit)(struct thread_meters *));
void threads_end(void);

// Each meter has a quick path that calls nothing, and a slow one for all that it cannot do. Both
// change the figures only between thread_hold (or thread_enter) and thread_leave.

// Holds this thread's meters, and carries out any clear. NULL if the thread cannot have meters.
struct thread_meters *thread_enter(void);

// The slow path's cell. 0 for a name that is none, and where there is no room.
uint32_t thread_cell(struct thread_meters *meters, uint32_t kind, tare_id name, uint32_t owner);

// The slow path's bucket. NULL where there is no room.
uint64_t *thread_bucket(struct thread_meters *meters, struct meter_cell *cell, uint64_t value);

// Where this thread entered the meter that it is inside, or 0.
static inline uintptr_t thread_held_at(void) {
    return (int64_t)this_thread.ready < 0 ? ~this_thread.ready : 0;
}

ALWAYS_INLINE bool thread_is_ready(void) {
    return LIKELY(this_thread.ready == TARE_SWITCH_);
}

ALWAYS_INLINE void thread_hold(void) {
    this_thread.ready = ~(uintptr_t)__builtin_dwarf_cfa();
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

ALWAYS_INLINE void thread_leave(const struct thread_meters *meters) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    this_thread.ready = meters->switch_word;
}

// Only while the thread is ready.
ALWAYS_INLINE uint64_t thread_now(const struct thread_meters *meters) {
    return ticks_now() - meters->lag;
}

ALWAYS_INLINE struct meter_cell *cell_at(const struct thread_meters *meters, uint64_t offset) {
    return arena_at(meters->arena, offset);
}

// The key's slot, or the free one where it belongs.
ALWAYS_INLINE struct slot *thread_slot(const struct thread_meters *meters, uint64_t key) {
    uint64_t at = key * 0x9e3779b97f4a7c15 >> 40;
    struct slot *slot = &meters->slots[at & meters->slot_mask];
    while (!LIKELY(slot->key == key) && slot->key)
        slot = &meters->slots[++at & meters->slot_mask];
    return slot;
}

// 0 until the slow path has made it.
ALWAYS_INLINE uint64_t thread_known_cell(const struct thread_meters *meters, uint32_t kind,
                                         tare_id name, uint32_t owner) {
    return thread_slot(meters, cell_key(kind, name, owner))->cell;
}

// NULL until the slow path has made it.
ALWAYS_INLINE uint64_t *thread_known_bucket(const struct thread_meters *meters,
                                            const struct meter_cell *cell, uint64_t value) {
    uint32_t bucket = histogram_bucket(value);
    const uint64_t *pages = arena_at(meters->arena, cell->pages);
    uint64_t page = LIKELY(cell->pages) ? pages[bucket / METER_PAGE_SIZE] : 0;
    return LIKELY(page) ? (uint64_t *)arena_at(meters->arena, page) + bucket % METER_PAGE_SIZE
                        : NULL;
}

ALWAYS_INLINE void cell_raise(uint64_t *most, uint64_t value) {
    if (!LIKELY(value <= *most))
        STORE(*most, value);
}

// Adds an interval that has ended to its cell and to the timeline, and returns its length.
ALWAYS_INLINE uint64_t thread_add_interval(struct thread_meters *meters, uint64_t offset,
                                           uint64_t start, uint64_t end) {
    struct meter_cell *cell = cell_at(meters, offset);
    uint64_t ticks = end - start;
    if (!LIKELY(ticks <= cell->most)) { // also where the counter has stepped back
        ticks = elapsed(start, end);
        cell_raise(&cell->most, ticks);
    }
    OWN_ADD(cell->total, ticks);
    OWN_ADD(cell->count, 1);
    uint64_t spans = meters->shared.spans;
    struct meter_span *span = &meters->ring[spans & meters->ring_mask];
    STORE(span->start, start);
    STORE(span->ticks, ticks);
    STORE(span->cell, (uint32_t)offset);
    STORE(span->thread, meters->shared.thread);
    STORE(meters->shared.spans, spans + 1);
    return ticks;
}

#endif
