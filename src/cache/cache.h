// Keeps plans in the user's cache folder, since a large program takes seconds to plan.
#ifndef TARE_CACHE_CACHE_H
#define TARE_CACHE_CACHE_H

#include "cache/plan_file.h"
#include "plan/planner.h"

struct plan_source {
    int file;
    const char *path;
    struct plan_options options;
};

struct stored_plan {
    struct plan *plan;
    struct plan_trailer trailer;
    int file; // that the plan is mapped from, or -1 if it is allocated
};

// Such a plan is cached ready for one place in a process. Fixing it up would slow every start.
static inline bool plan_is_kept_fixed_up(const struct plan *plan) {
    return plan->size > 128 << 10;
}

// One of more than this is mapped straight from the cache, with its module's patched pages. Smaller
// ones are copied, so that nothing which happens to the cache can matter later.
enum { LARGE_PLAN = 2 << 20 };

// Finds the plan for the file as it is now.
bool cache_find(const struct plan_source *source, struct stored_plan *found);

// A plan that has been fixed up for some distance from its module is from then on mapped from a
// file. Where there is no cache, or no room in it, `stored` stays where it is.
// Returns whether the plan is in the cache.
bool cache_keep(const struct plan_source *source, struct stored_plan *stored);

// An analyser that keeps what it finds of a large module, for plans with other options.
void cache_analyse(struct code *code);

void stored_plan_free(struct stored_plan *stored);

#endif
