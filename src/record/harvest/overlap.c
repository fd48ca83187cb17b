#include "record/harvest/overlap.h"

#include "base/arithmetic.h"

// Samples cannot tell how much of a wait was put to use, nor by which function. These two come from
// comparisons with untouched interpreters, parsers and servers. The first holds whether a probe
// takes 2 ns or 20: where probes miss the caches, so does the work behind them.
enum { HIDDEN_PERCENT = 40, CALLEE_WEIGHT = 5 };

// The runtime's charges have no point, and hide nothing.
static uint64_t hidden_in(const struct charge *charge) {
    return charge->point ? scale(charge->overhead, HIDDEN_PERCENT, 100) : 0;
}

static struct overlap *overlap_of(const struct overlaps *overlaps, uint32_t node) {
    uint32_t index = map_get(&overlaps->of_node, node, 0);
    return index < overlaps->all.count ? &overlaps->all.items[index] : NULL;
}

void overlaps_add(struct overlaps *overlaps, uint32_t node, const struct charge *charge) {
    struct overlap *overlap =
        ROW_AT(map_at(&overlaps->of_node, node, 0), overlaps->all, (struct overlap){.node = node});
    overlap->hidden_ns += hidden_in(charge);
    overlap->seen_ns += charge->ns[OS_RUNNING];
}

// By function, since most nodes have too few samples to be weighed.
struct function_sums {
    uint64_t seen_ns, hidden_ns, hidden_in_callees_ns;
};

// The work behind a probe is its function's, and once a short one has returned, the caller's. They
// share it by how much each was seen to do for one such call.
static uint64_t callers_part(uint64_t hidden_ns, const struct function_sums *callee,
                             const struct function_sums *caller) {
    uint64_t own = scale(callee->seen_ns, hidden_ns, callee->hidden_ns),
             callers = scale(caller->seen_ns, hidden_ns, caller->hidden_in_callees_ns);
    return callee->seen_ns ? scale(hidden_ns, callers, own * CALLEE_WEIGHT + callers) : 0;
}

// NONE also where recursion or a tail call has put the node below another function than its caller.
static uint32_t calling_function(const struct node *nodes, const struct node *node) {
    return node->function == NONE || node->caller != NONE ? NONE : nodes[node->parent].function;
}

void overlaps_divide(struct overlaps *overlaps, const struct profile *profile) {
    const struct node *nodes = profile->nodes.items;
    struct function_sums *sums = zeroed(profile->functions.count, sizeof *sums);
    VEC_EACH (overlap, overlaps->all) {
        const struct node *node = &nodes[overlap->node];
        if (node->function == NONE)
            continue;
        uint32_t caller = calling_function(nodes, node);
        sums[node->function].seen_ns += overlap->seen_ns;
        sums[node->function].hidden_ns += overlap->hidden_ns;
        if (caller != NONE)
            sums[caller].hidden_in_callees_ns += overlap->hidden_ns;
    }
    VEC_EACH (overlap, overlaps->all) {
        const struct node *node = &nodes[overlap->node];
        uint32_t caller = calling_function(nodes, node);
        struct overlap *parent = overlap_of(overlaps, node->parent);
        uint64_t part = 0;
        if (overlap->hidden_ns && caller != NONE && parent && parent->seen_ns) {
            part = callers_part(overlap->hidden_ns, &sums[node->function], &sums[caller]);
            parent->due_ns += part;
        }
        overlap->due_ns += overlap->hidden_ns - part;
    }
    free(sums);
}

uint64_t overlaps_beside(const struct overlaps *overlaps, uint32_t node, uint64_t seen_ns) {
    const struct overlap *overlap = overlap_of(overlaps, node);
    return overlap ? scale(overlap->due_ns, seen_ns, overlap->seen_ns) : 0;
}

// It is spread over the function's lines, since the probe's own would seem hot otherwise.
void overlaps_correct(const struct overlaps *overlaps, uint32_t node, struct charge *charge) {
    const struct overlap *overlap = overlap_of(overlaps, node);
    uint64_t hidden_ns = hidden_in(charge);
    charge->overhead -= hidden_ns;
    charge->ns[OS_RUNNING] += overlap->seen_ns
                                  ? overlaps_beside(overlaps, node, charge->ns[OS_RUNNING])
                                  : scale(overlap->due_ns, hidden_ns, overlap->hidden_ns);
}

void overlaps_free(struct overlaps *overlaps) {
    VEC_FREE(overlaps->all);
    map_free(&overlaps->of_node);
}
