// What happened inside one slow call, beside a typical call by the same path.
#ifndef TARE_PROFILE_CALL_TREES_H
#define TARE_PROFILE_CALL_TREES_H

#include "profile/groups.h"

struct call_figures {
    double calls, self_ns, total_ns;
    double calls_within; // its own and all below it
};

struct call_row {
    uint32_t node;   // in the analysis's tree
    uint32_t parent; // a row, or NONE for the call itself
    struct call_figures own;
    struct call_figures typical; // the mean of the calls that are not among the slowest
};

struct call_tree {
    VEC(struct call_row) rows; // parents first, and empty where the profile has no tree for it
    uint64_t typical_count;    // how many calls that mean is of
};

// The call is one of slow_calls_of's. `rows` is for VEC_FREE.
struct call_tree call_tree_of(const struct analysis *analysis, const struct slow_call *call);

// Never NULL: it is empty where nothing was kept.
const struct call_detail *call_detail_of(const struct profile *profile,
                                         const struct slow_call *call);

// Copies a detail to another profile, whose `nodes` say where the first one's went. Takes and
// returns a slow call's `detail`.
uint32_t call_detail_copy(struct profile *to, const struct analysis *from, uint32_t detail,
                          const uint32_t *nodes);

// The traced calls that the filters let through, with `node` in the tree. They stand by thread and
// then in the order in which they began, and lie wholly inside or outside each other. For VEC_FREE.
typedef VEC(struct traced_call) traced_calls_t;
traced_calls_t traced_calls_of(const struct analysis *analysis);

#endif
