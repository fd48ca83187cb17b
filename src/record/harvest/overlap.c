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

void overlap_add(struct overlap *overlap, const struct charge *charge) {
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

void overlaps_divide(struct overlap *overlaps, const struct profile *profile) {
    const struct node *nodes = profile->nodes.items;
    struct function_sums *sums = zeroed(profile->functions.count, sizeof *sums);
    for (size_t i = 0; i < profile->nodes.count; i++) {
        if (!(overlaps[i].seen_ns || overlaps[i].hidden_ns) || nodes[i].function == NONE)
            continue;
        uint32_t caller = calling_function(nodes, &nodes[i]);
        sums[nodes[i].function].seen_ns += overlaps[i].seen_ns;
        sums[nodes[i].function].hidden_ns += overlaps[i].hidden_ns;
        if (caller != NONE)
            sums[caller].hidden_in_callees_ns += overlaps[i].hidden_ns;
    }
    for (size_t i = 0; i < profile->nodes.count; i++) {
        uint64_t hidden_ns = overlaps[i].hidden_ns, part = 0;
        if (!hidden_ns)
            continue;
        uint32_t parent = nodes[i].parent, caller = calling_function(nodes, &nodes[i]);
        if (caller != NONE && overlaps[parent].seen_ns) {
            part = callers_part(hidden_ns, &sums[nodes[i].function], &sums[caller]);
            overlaps[parent].due_ns += part;
        }
        overlaps[i].due_ns += hidden_ns - part;
    }
    free(sums);
}

uint64_t overlap_beside(const struct overlap *overlap, uint64_t seen_ns) {
    return scale(overlap->due_ns, seen_ns, overlap->seen_ns);
}

// It is spread over the function's lines, since the probe's own would seem hot otherwise.
void overlap_correct(const struct overlap *overlap, struct charge *charge) {
    uint64_t hidden_ns = hidden_in(charge);
    charge->overhead -= hidden_ns;
    charge->ns[OS_RUNNING] += overlap->seen_ns
                                  ? overlap_beside(overlap, charge->ns[OS_RUNNING])
                                  : scale(overlap->due_ns, hidden_ns, overlap->hidden_ns);
}
