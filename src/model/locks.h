// What --locks records: each lock, and the call paths that used it.
#ifndef TARE_MODEL_LOCKS_H
#define TARE_MODEL_LOCKS_H

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

enum lock_kind {
    LOCK_MUTEX,
    LOCK_RWLOCK,
    LOCK_SEMAPHORE,
    LOCK_SPIN,
    LOCK_FUTEX,
    LOCK_FUTEX_SEMAPHORE,
    LOCK_KINDS
};

// Of a lock built directly on a futex, only the waits are known.
static inline bool lock_is_futex(enum lock_kind kind) {
    return kind == LOCK_FUTEX || kind == LOCK_FUTEX_SEMAPHORE;
}

static inline bool lock_is_semaphore(enum lock_kind kind) {
    return kind == LOCK_SEMAPHORE || kind == LOCK_FUTEX_SEMAPHORE;
}

extern const char *const lock_kind_names[LOCK_KINDS];

// A static lock, or all the others that one path was the first to use.
struct lock {
    const char *symbol; // of the variable that holds it
    uint64_t address;   // as in the module's file
    uint64_t offset;    // in that variable
    uint32_t module;    // NONE for a lock that is not static
    uint32_t first_use; // the node that names such a lock, or NONE
    uint32_t kind;
    uint64_t count; // how many locks it stands for
};

// What one call path did with a lock.
struct lock_use {
    uint32_t lock, node;
    uint64_t acquisitions, contended, wait_ns;
    uint64_t caused_ns; // the waiting of others while this path held the lock
};

struct locks {
    VEC(struct lock) locks;
    VEC(struct lock_use) uses;
};

struct codec;
void code_lock_sections(struct codec *codec);

void locks_free(struct locks *locks);

#endif
