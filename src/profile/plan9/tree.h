// A call tree as 9front's prof keeps it, but without the limits of its file.
#ifndef TARE_PROFILE_PLAN9_TREE_H
#define TARE_PROFILE_PLAN9_TREE_H

#include "profile/analysis.h"

#define PLAN9_MAGIC "pr\x0f"

enum {
    PLAN9_VERSION = 2,
    PLAN9_NO_LINK = 0xffff,
    PLAN9_MOST_RECORDS = PLAN9_NO_LINK,
};

struct plan9_node {
    uint32_t down;  // the child first called last, or NONE
    uint32_t right; // the sibling first called before this one, or NONE
    uint32_t function;
    uint64_t pc, calls;
    int64_t ticks; // inclusive; for a call still open, less the clock at the dump
};

// Node 0 is the root, and its `ticks` are the clock at the dump.
struct plan9_tree {
    uint64_t ticks_per_second;
    size_t functions; // every node's `function` is below this
    VEC(struct plan9_node) nodes;
};

// One of tare's trees over this analysis's functions. Its `function`s are frames (see stacks.h).
struct plan9_tree plan9_tree_of(const struct analysis *analysis, const struct tree *source);

struct plan9_step {
    uint32_t node;
    uint32_t parent; // an earlier step, or NONE under the root
    uint32_t depth;
    bool reentry; // its function is among its ancestors
};

typedef VEC(struct plan9_step) plan9_walk_t;

enum plan9_order { PLAN9_OLDEST_FIRST, PLAN9_NEWEST_FIRST };

// Every node under the root, depth first, for VEC_FREE. The links must form a tree.
plan9_walk_t plan9_walk(const struct plan9_tree *tree, enum plan9_order order);

// A node's inclusive time; an open call counts up to the dump.
uint64_t plan9_total(const struct plan9_tree *tree, uint32_t node);

// The time in a node's callees. Only in a damaged tree does it exceed the node's total.
uint64_t plan9_callees(const struct plan9_tree *tree, uint32_t node);

uint64_t plan9_self(const struct plan9_tree *tree, uint32_t node);

#endif
