// Finds a node's child in one load, with no collisions to resolve.
//
// Each node with children has a row: a place of its own in one table, such that row[f] is free for
// each function f that it calls. Rows interleave. A slot that belongs to another row holds a node
// of another function, so one comparison checks a hit. The table is private, and fork wipes it.
#ifndef TARE_RUNTIME_INDEX_H
#define TARE_RUNTIME_INDEX_H

#include "runtime/runtime.h"

// Makes the table, or empties it.
bool index_create(void);
void index_destroy(void);

// False in a child of fork that the runtime has not yet noticed.
bool index_is_ours(void);

// The row of a node without children.
uint32_t *index_empty_row(void);

struct arena_node *index_find(const struct arena_node *parent, uint32_t function);

// Enters a child that is already on its parent's list. A full table leaves it out.
void index_add(struct arena_node *parent, const struct arena_node *child);

// Lets a row lead to a node that is not its own child, if the slot is free and until the row moves.
void index_add_shortcut(struct arena_node *parent, const struct arena_node *node);

// Whether every child has been entered, so that one not found here does not exist.
bool index_is_whole(void);

#endif
