// Keeps the calling thread's table of rows; see protocol/rows.h.
#ifndef TARE_RUNTIME_TREE_INDEX_H
#define TARE_RUNTIME_TREE_INDEX_H

#include "runtime/tree/path.h"

struct index {
    struct known_path path;
    uint64_t draws;
    uint8_t rows_taken[]; // never cleared, as a slot may still hold a row that has moved
};

static inline size_t index_size(void) {
    return sizeof(struct index) + row_count(&runtime.settings) / 8 + 1;
}

// The highest that any row can be.
extern uint32_t last_row;

// For each function, from its plan, which may add ONLY_JUMPS; with HAS_SECOND_PLACE once it has
// needed that in some row.
extern uint16_t first_places[ARENA_FUNCTIONS];

static inline uint32_t tag_of(const struct row_entry *entry) {
    return (uint32_t)(LOAD(entry->tagged_count) >> COUNT_BITS);
}

static inline uint32_t place_of(uint32_t function) {
    return LOAD(first_places[function]) % FIRST_PLACES;
}

static inline struct row_entry *first_place(uint32_t row, uint32_t function) {
    return &local.table[row / ENTRY_SIZE + place_of(function)];
}

static inline struct row_entry *second_place(uint32_t row, uint32_t function) {
    return &local.table[row / ENTRY_SIZE + FIRST_PLACES + function];
}

static inline struct arena_node *index_find(uint32_t row, uint32_t function) {
    const struct row_entry *entry = first_place(row, function);
    if (tag_of(entry) != function) {
        entry = second_place(row, function);
        if (!(LOAD(first_places[function]) & HAS_SECOND_PLACE) ||
            tag_of(entry) != function + SECOND_PLACE)
            return NULL;
    }
    struct arena_node *node = node_at(entry->callee);
    return node->function == function ? node : NULL;
}

// Enters a child that is already on its parent's list. Where it cannot, the parent is marked
// ARENA_UNINDEXED.
void index_add(struct arena_node *parent, struct arena_node *child);

// Counts a call that no stub did, and brings the node's entry up to date.
void index_count(struct arena_node *node);

// Tells the node's entry that its row has changed.
static inline void index_refresh(const struct arena_node *node) {
    if (node->entry)
        STORE(local.table[node->entry].callee.word, reference_to(node).word);
}

static inline uint64_t node_calls(const struct arena_node *node) {
    return calls_of(node, local.table, SIZE_MAX);
}

#endif
