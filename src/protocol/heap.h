// The tables of --heap in the arena's extension, and the peak resident sizes that precede them.
//
// The figures at a process's peak are kept without copying any at each new peak. A process's peak
// only rises, so its value also names the stretch of time since it was reached. Each site adds up
// its changes within the latest stretch that it has seen. What it held at the peak is what it holds
// now, less those changes.
//
// Threads that all changed one level would fight for its cache line. So a thread may have an
// allowance, which takes the bytes that it frees and pays for those that it allocates. The level
// includes what is left of all allowances, and the peak cannot rise until they have been closed.
#ifndef TARE_PROTOCOL_HEAP_H
#define TARE_PROTOCOL_HEAP_H

#include "model/heap.h"
#include "protocol/arena.h"

enum {
    HEAP_SITES = 1 << 20, // alive at one time, in all processes
    HEAP_ALLOWANCES = 32, // in a process; further threads share them
};

// Marks a process's peak while any allowance may be open.
static const int64_t PEAK_IS_HELD = INT64_C(1) << 62;

// A sum of bytes and the peak that it belongs to. They change together, in one instruction.
struct peak_pair {
    _Alignas(16) int64_t bytes;
    int64_t peak;
};

// What some threads have done to a site's live bytes.
struct site_changes {
    struct peak_pair since_peak;
    uint64_t freed_bytes;
};

// One thread's calls of one allocator function by one path. It outlives the thread, as blocks do.
// Only that thread writes its figures, and others' frees are in `freed_elsewhere`.
struct heap_site {
    _Alignas(64) struct site_changes own;
    uint64_t allocations, bytes, temporary;
    uint32_t node;
    uint16_t thread;
    uint8_t is_mapping; // the function is mmap: `allocations` and `bytes` are all that it has
    uint8_t forgotten;  // by a reset: its blocks no longer count
};

struct heap_lock {
    uintptr_t holder;   // a thread's pointer
    uint32_t abandoned; // the holder never came back, so nobody waits for it
};

struct heap_process {
    _Alignas(64) struct peak_pair live;
    struct heap_lock allowance_lock;
    uint64_t without_site;   // allocations that are in no figure
    uint64_t without_entry;  // allocations that were counted, but could not be followed further
    uint8_t peak_in_doubt;   // allowances had to be closed without their lock
    uint8_t frees_elsewhere; // some thread has freed another's block
    struct {
        _Alignas(64) struct peak_pair left; // its peak is 0 while it is closed
    } allowances[HEAP_ALLOWANCES];
};

struct heap_thread {
    _Alignas(64) struct { uint64_t allocations, bytes; } sizes[SIZE_CLASSES];
};

// Every recording has these. A process leaves its own as it ends.
struct resident_peaks {
    uint64_t bytes[ARENA_PROCESSES];
};

struct heap_tables {
    struct pool site_pool;
    uint32_t full;                    // no site is free, so none is looked for
    uint32_t unmapped;                // some process had no room for its blocks, and counts nothing
    uint32_t site_owners[HEAP_SITES]; // processes
    struct heap_process processes[ARENA_PROCESSES];
    struct heap_thread threads[ARENA_THREADS];
    struct heap_site sites[HEAP_SITES];
    struct site_changes freed_elsewhere[HEAP_SITES];
    uint32_t site_of_node[];
};

static inline struct resident_peaks *resident_peaks(struct arena *arena,
                                                    const struct arena_settings *settings) {
    return arena_extension(arena, settings);
}

static inline size_t heap_tables_size(const struct arena_settings *settings) {
    size_t size = sizeof(struct heap_tables) + arena_node_count(settings) * sizeof(uint32_t);
    return settings->heap ? size : 0;
}

static inline struct heap_tables *heap_tables(struct arena *arena,
                                              const struct arena_settings *settings) {
    return (void *)(resident_peaks(arena, settings) + 1);
}

#endif
