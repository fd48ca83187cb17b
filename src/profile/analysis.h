// The figures that every view shows, derived once from a profile, so that all of them agree.
#ifndef TARE_PROFILE_ANALYSIS_H
#define TARE_PROFILE_ANALYSIS_H

#include "profile/filter.h"
#include "profile/tree.h"

struct function_figures {
    char *symbol; // raw, or module+0xOFFSET
    char *name;   // demangled
    bool listed;  // it was reached, and no filter hides it
    bool hidden;  // by --hide
    struct cost cost;
    uint32_t callers, callees; // the first edge of each list, or NONE
};

// Every call from one function to another. Recursion is not counted twice in its total.
struct edge {
    uint32_t caller; // NONE where no probed function called
    uint32_t callee;
    struct cost cost;
    uint32_t next_caller, next_callee; // of the same callee, and of the same caller
};

// What one of the profile's own nodes, which belong to one thread each, adds to the tree.
struct part {
    uint32_t thread;
    uint32_t node; // in the tree, or NONE where it was filtered out
    bool hidden;   // by --hide: `node` is its caller's, which gets all of it but its calls
    bool uncounted;
    uint64_t self_ns, self_cpu_ns, calls, samples;
    uint64_t *sparse; // its own figures from FIRST_SPARSE_METRIC on, or NULL
};

void cost_add_part(struct cost *sum, const struct part *part);

static inline struct cost part_cost(const struct part *part) {
    struct cost cost = {0};
    cost_add_part(&cost, part);
    return cost;
}

struct analysis {
    const struct profile *profile;
    struct filter filter; // its patterns are not copied
    // All threads summed. A real caller that the profile keeps aside stands here as a node above
    // its callee, perhaps with no calls of its own. The root's self is time outside probed
    // functions. Under a module filter, totals still include the time of hidden functions.
    struct tree tree;
    struct function_figures *functions; // by the profile's index
    struct part *parts;                 // by the index of the profile's node
    VEC(struct edge) edges;
    struct cost all; // the whole that shares are of
    uint64_t overhead_ns;
    uint64_t unnamed_cpu_ns;         // in code that has no name
    uint64_t callers_unknown_cpu_ns; // in stacks that were cut
    bool partly_uncounted;           // some process was sampled without probes
    struct {
        uint64_t functions, probed;
        // Sampled time on a CPU, and its part in calls that were counted; 0 where that is unknown.
        uint64_t cpu_ns, counted_cpu_ns;
    } coverage;
};

// `filter` may be NULL. Its processes and threads take effect through filter_apply, beforehand.
void analysis_build(struct analysis *analysis, const struct profile *profile,
                    const struct filter *filter);

// False where 0 would only mean that nothing was counting. `function` may be NONE.
bool calls_are_known(const struct analysis *analysis, uint64_t calls, uint32_t function);
bool cost_calls_known(const struct analysis *analysis, const struct cost *cost, uint32_t function);
bool node_calls_known(const struct analysis *analysis, const struct tree_node *node);

// The name of a function, or "[truncated]" for NONE.
const char *analysis_name(const struct analysis *analysis, uint32_t function, bool demangled);

void analysis_free(struct analysis *analysis);

#endif
