// Finds a node's child in one load, with no collisions to resolve.
//
// Each node with children has a row: a place of its own in one table, such that row[f] is free for
// each function f that it calls. Rows interleave. A slot that belongs to another row holds a node
// of another function, so one comparison checks a hit. Each tree has its own table.
#ifndef TARE_RUNTIME_INDEX_H
#define TARE_RUNTIME_INDEX_H

#include "runtime/runtime.h"

struct index {
    int64_t *slots;      // references
    uint8_t *rows_taken; // never cleared, as a node may still hold a row that has moved
    uint32_t entries;
    bool overflowed;
    uint64_t draws;
};

size_t index_size(void);

// Takes zeroed memory of that size. A tree that is there already, or NULL, loses its rows.
void index_begin(struct index *index, void *memory, struct arena_node *root);

// Gives such a tree's node its row again, if it has none.
void index_restore(struct arena_node *parent);

static inline struct arena_node *index_find(const int64_t *row, uint32_t function) {
    struct arena_node *node = node_at(LOAD(row[function]));
    return node->function == function ? node : NULL;
}

// Enters a child that is already on its parent's list. A full table leaves it out.
void index_add(struct arena_node *parent, const struct arena_node *child);

// Lets a row lead to a node that is not its own child, if the slot is free and until the row moves.
void index_add_shortcut(struct arena_node *parent, const struct arena_node *node);

// Whether every child has been entered, so that one not found here does not exist.
bool index_is_whole(void);

#endif
