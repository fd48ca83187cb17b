// Keeps plans in the user's cache folder, since a large program takes a second to plan.
#ifndef TARE_CACHE_CACHE_H
#define TARE_CACHE_CACHE_H

#include "plan/planner.h"

// The plan for the file as it is now, or NULL. It stays mapped.
const struct plan *cache_find(int file, const char *path, const struct plan_options *options);

// Where there is no cache, or no room in it, this does nothing.
void cache_keep(struct plan *plan, int file, const char *path, const struct plan_options *options);

// Makes and keeps the plan, unless it is there.
void cache_fill(int file, const char *path, const struct plan_options *options);

#endif
