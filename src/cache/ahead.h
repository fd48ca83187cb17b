// Fills the cache on spare CPUs, with plans that will soon be asked for.
#ifndef TARE_CACHE_AHEAD_H
#define TARE_CACHE_AHEAD_H

#include "base/vec.h"
#include "plan/planner.h"

struct job {
    int file;
    char *path;
    struct plan_options options;
};

typedef VEC(struct job) jobs_t;

bool ahead_is_idle(void);

// Takes the jobs over, and runs them from the first on. It must be idle.
void ahead_start(jobs_t jobs);

#endif
