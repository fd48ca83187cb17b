// The catalogue's entries.
#ifndef TARE_RECORD_PLANNED_H
#define TARE_RECORD_PLANNED_H

#include "protocol/plan.h"

#include <stdbool.h>

// A file with a plan. Its functions have the numbers from `first` on, in every process.
struct planned {
    const struct plan *plan;
    const char *path;
    uint64_t device, inode, changed_ns;
    uint32_t first;
    uint32_t module;     // in the profile
    uint32_t *functions; // each one's index in the profile, plus one
    bool refused;
};

// When a process asked for a module's plan.
struct load {
    uint32_t pid, module;
    uint64_t ticks;
};

#endif
