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
    int file; // in the cache, if the plan is mapped from there; -1 if it is allocated
};

// Finds the plan for the file as it is now.
bool cache_find(const struct plan_source *source, struct stored_plan *found);

// A plan that has been fixed up for some distance from its module is from then on mapped from the
// cache. Where there is no cache, or no room in it, `stored` stays where it is.
// Returns whether the plan is in the cache.
bool cache_keep(const struct plan_source *source, struct stored_plan *stored);

void stored_plan_free(struct stored_plan *stored);

#endif
