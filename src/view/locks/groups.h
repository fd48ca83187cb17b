// Locks as they are shown: by name, over what the filters leave.
#ifndef TARE_VIEW_LOCKS_GROUPS_H
#define TARE_VIEW_LOCKS_GROUPS_H

#include "profile/analysis.h"

struct lock_path {
    uint32_t node; // in the tree
    uint64_t ns;
    uint64_t times; // for a waiter, its contended acquisitions
};

typedef VEC(struct lock_path) lock_paths_t;

struct lock_group {
    char *name;
    enum lock_kind kind;
    bool is_static;
    uint64_t count, acquisitions, contended, wait_ns;
    lock_paths_t waiters, holders; // the longest first
};

typedef VEC(struct lock_group) lock_groups_t;

// The longest wait first, and then the most acquisitions.
lock_groups_t lock_groups_of(const struct analysis *analysis);
void lock_groups_free(lock_groups_t *groups);

#endif
