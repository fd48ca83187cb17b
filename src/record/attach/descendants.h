// Finds the descendants of some processes. One stays a descendant when its parent ends.
#ifndef TARE_RECORD_ATTACH_DESCENDANTS_H
#define TARE_RECORD_ATTACH_DESCENDANTS_H

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct descendant {
    pid_t pid, parent;
    uint64_t birth; // tells it from a later process with the same pid
    bool is_new;    // the last update found it
};

// A parent comes before its children, unless both were among the roots.
typedef VEC(struct descendant) descendants_t;

// The roots alone.
descendants_t descendants_start(const pid_t *roots, size_t count);

// Drops those that have ended and adds their new children, except `ignored` and what it started.
// Returns whether it added any.
bool descendants_update(descendants_t *known, pid_t ignored);

#endif
