// Each tree's calls are counted in a table of its own, which follows the arena in its file.
//
// A node with children has a row: a position in the table from which each function that it calls
// finds a free entry. Rows interleave. An entry of another row has another tag, so one comparison
// checks a hit. The count lies in the entry and not in the node, because a processor holds later
// loads back until it knows where a store goes, and the entry's address is known one load after the
// slot's.
//
// A function's first place, the only one that its stub tries, is a small distance that the planner
// has chosen. Rows are then short however large the program is, and paths that began together share
// cache lines. Where a sibling holds that place, the function has a second, by its number.
#ifndef TARE_PROTOCOL_ROWS_H
#define TARE_PROTOCOL_ROWS_H

#include "base/atomics.h"
#include "protocol/arena.h"
#include "protocol/timing.h"

enum {
    ROWS_PER_NODE = 4,
    COUNT_BITS = 36,   // a count that outgrows 32 spoils the tag, until the runtime takes it over
    FIRST_TABLES = 64, // are mapped with the arena
};

// A node's row, and its distance from the first node, both in bytes. Zero leads to no entry. For a
// function that makes only tail calls it has the tail row, which saves those a load.
typedef union {
    struct {
        uint32_t row, node;
    };
    uint64_t word;
} reference_t;

struct row_entry {
    uint64_t tagged_count; // above the count: the function, or that plus SECOND_PLACE; 0 if free
    reference_t callee;
};

// The tail row of a node that has made no tail call. Like row 0, it stays empty.
enum { EMPTY_TAIL_ROW = ENTRY_SIZE };

static inline uint64_t count_in(uint64_t tagged_count) {
    return tagged_count & ((1ULL << COUNT_BITS) - 1);
}

static inline uint32_t row_count(const struct arena_settings *settings) {
    return arena_node_count(settings) * ROWS_PER_NODE;
}

// Where new entries go. Half of the table stays free, so that rows find room and can grow.
static inline uint64_t table_in_use(uint32_t entries) {
    return FIRST_PLACES + 1 + 2ULL * entries;
}

static inline size_t table_entries(const struct arena_settings *settings) {
    return (size_t)row_count(settings) + ARENA_FUNCTIONS + 2UL * ARENA_ALIGNMENT -
           row_count(settings) % ARENA_ALIGNMENT;
}

// The thread's timed calls that have not ended follow its table, outermost first.
static inline struct timed_start *open_calls_of(struct row_entry *table,
                                                const struct arena_settings *settings) {
    return (struct timed_start *)(table + table_entries(settings));
}

static inline size_t table_bytes(const struct arena_settings *settings) {
    return table_entries(settings) * sizeof(struct row_entry) +
           MOST_OPEN_CALLS * sizeof(struct timed_start);
}

// In the arena's file, for the thread's record of that number.
static inline size_t table_offset(const struct arena_settings *settings, uint32_t thread) {
    return arena_size(settings) + thread * table_bytes(settings);
}

// An entry may move meanwhile, and takes its count along.
static inline uint64_t calls_of(const struct arena_node *node, const struct row_entry *table,
                                size_t entries) {
    enum { MOST_TRIES = 8 };
    uint64_t count = 0;
    for (uint32_t entry = 0, tries = 0; entry != LOAD(node->entry) && tries < MOST_TRIES; tries++) {
        entry = LOAD(node->entry);
        count = entry < entries ? count_in(LOAD(table[entry].tagged_count)) : 0;
    }
    return LOAD(node->calls) + count;
}

_Static_assert(sizeof(struct row_entry) == ENTRY_SIZE &&
                   offsetof(struct row_entry, callee) == ENTRY_CALLEE &&
                   offsetof(reference_t, node) == REFERENCE_NODE &&
                   ENTRY_SIZE == 1 << (COUNT_BITS - 32) && SECOND_PLACE == ARENA_FUNCTIONS &&
                   FIRST_PLACES <= ARENA_ALIGNMENT,
               "stubs use entries");

#endif
