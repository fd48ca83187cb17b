// A call tree as it is shown: each node is one printed path.
#ifndef TARE_PROFILE_TREE_H
#define TARE_PROFILE_TREE_H

#include "base/map.h"
#include "base/vec.h"
#include "model/metrics.h"

#include <stdbool.h>

// A column for each metric: `self` is a function's or a path's own, and `total` adds what it calls.
// Times have the probes' cost taken out. The first columns also go by name.
struct cost {
    union {
        uint64_t self[METRICS];
        struct {
            uint64_t self_ns, self_cpu_ns, calls, samples;
        };
    };
    union {
        uint64_t total[METRICS];
        struct {
            uint64_t total_ns, total_cpu_ns;
        };
    };
    bool uncounted; // some of it is on paths that only samples found
};

// Samples do not count: they only say how far a time can be trusted.
bool figures_are_zero(const uint64_t figures[METRICS]);

void cost_add_self(struct cost *sum, const struct cost *part);
void cost_add_total(struct cost *sum, const struct cost *part);

enum { SPARSE_METRICS = METRICS - FIRST_SPARSE_METRIC };

// A tree may have millions of nodes, so theirs is a shorter form of struct cost. Waiting is the
// time that was not on a CPU, and the few nodes that have a sparse metric keep those columns apart.
struct short_cost {
    uint64_t self_ns, self_cpu_ns, calls, samples;
    uint64_t total_ns, total_cpu_ns, total_calls, total_samples;
    struct sparse_cost {
        uint64_t self[SPARSE_METRICS], total[SPARSE_METRICS];
        struct sparse_cost *older; // in the tree's list
    } * sparse;                    // or NULL
    bool uncounted;
};

struct tree_node {
    uint32_t parent, function; // NONE for the root; the NODE_TRUNCATED node has no function either
    uint32_t end;              // the first node after its descendants
    uint32_t depth;
    uint32_t flags; // of the profile's nodes that it sums
    bool recorded;  // false for a real caller that only stands here to show who called its children
    struct short_cost cost;
};

struct cost node_cost(const struct tree_node *node);

// Node 0 is the root. Each node is followed by its descendants, siblings in first-call order.
struct tree {
    VEC(struct tree_node) nodes;
    struct sparse_cost *newest_sparse;
    struct child_slot *children; // a hash table, only while it is built
    size_t child_slots;
};

#define TREE_CHILDREN(child, tree, node)                                                           \
    for (uint32_t child = (node) + 1; (child) < (tree)->nodes.items[node].end;                     \
         (child) = (tree)->nodes.items[child].end)

// To build one: start it, find or add nodes, then finish it, which puts them in order and returns
// each one's new index, to be freed.
struct tree tree_start(void);
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t function);
uint32_t *tree_finish(struct tree *tree);

// Adds both the own figures and the totals.
void tree_add_cost(struct tree *tree, uint32_t node, const struct cost *cost);

// Adds each node's totals to its ancestors'.
void tree_sum_totals(struct tree *tree);

// Leaves the kept nodes, each under its nearest such ancestor, and a root without figures. The time
// of the others stays in their ancestors' totals. Returns each node's new index or NONE, to be
// freed.
uint32_t *tree_keep(struct tree *tree, const bool *kept);

// Adds a node to a sum over nodes that come in the tree's order. Its total is left out where an
// ancestor's is in the sum already. `covered` keeps track of that, and starts at 0.
void tree_add_once(struct cost *sum, const struct tree *tree, uint32_t node, uint32_t *covered);

// The nodes that lead to one, outermost first, without the root: `depth` of them, to be freed.
uint32_t *tree_path(const struct tree *tree, uint32_t node);

void tree_free(struct tree *tree);

#endif
