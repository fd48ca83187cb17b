// Fills the cache on spare CPUs, with plans that will soon be asked for.
#ifndef TARE_PLAN_AHEAD_H
#define TARE_PLAN_AHEAD_H

#include "format/vec.h"
#include "plan/planner.h"

struct errand {
    int file;
    char *path;
    struct plan_options options;
};

typedef VEC(struct errand) errands_t;

bool ahead_is_idle(void);

// Takes the errands over, and runs them from the first on. It must be idle.
void ahead_start(errands_t errands);

#endif
