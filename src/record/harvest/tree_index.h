// Finds the nodes of the profile's trees by their functions, and adds new ones.
#ifndef TARE_RECORD_HARVEST_TREE_INDEX_H
#define TARE_RECORD_HARVEST_TREE_INDEX_H

#include "model/model.h"

struct kin {
    uint32_t last_child, sibling;
};

struct tree_index {
    struct profile *profile;
    VEC(struct kin) kin; // of the nodes that probes counted
    struct map added, only_node;
    VEC(uint32_t) found; // by function, while only_node is filled for a root
};

void tree_index_open(struct tree_index *index, struct profile *profile);
void tree_index_close(struct tree_index *index);

// One call, as a stack shows it.
struct sought_call {
    uint32_t function, caller;
    bool by_tail; // it is known to have been reached by a jump
};

// These find only nodes that probes counted, or else give NONE. Where several would do, it is the
// one with the right caller, and then the one with the most calls.
uint32_t counted_child(const struct tree_index *index, uint32_t parent, struct sought_call call);

// The same a few levels down, through functions that a stack may lack: those that left by a tail
// call, and those for which `is_hidden` holds.
uint32_t counted_below(const struct tree_index *index, uint32_t parent, struct sought_call call,
                       const bool *is_hidden, size_t functions);

// The function's node if it has just one in the tree, recursion aside.
uint32_t counted_anywhere(struct tree_index *index, uint32_t root, uint32_t function);

// The node under which calls past the budget were counted.
uint32_t counted_past_budget(const struct tree_index *index, uint32_t root);

// Finds or adds a node that only samples know, with those flags. It marks recursion by itself.
uint32_t uncounted_child(struct tree_index *index, uint32_t parent, uint32_t function,
                         uint32_t caller, uint32_t flags);

#endif
