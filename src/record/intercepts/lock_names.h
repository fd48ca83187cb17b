// What the recorder can tell of a lock from names.
#ifndef TARE_RECORD_INTERCEPTS_LOCK_NAMES_H
#define TARE_RECORD_INTERCEPTS_LOCK_NAMES_H

#include "protocol/locks.h"
#include "record/recorder.h"

struct lock_names {
    VEC(struct module_variables) modules;
};

// Says where a static lock is. Fails where there is no such module.
bool name_static_lock(struct lock_names *names, struct recorder *recorder, struct lock_name name,
                      struct lock *lock);

// A futex also serves for condition variables, channels and barriers, where waiting is no
// contention. The functions that lead to the call tell them apart, if they have symbols.
enum futex_use { FUTEX_FOR_LOCK, FUTEX_FOR_SEMAPHORE, FUTEX_FOR_EVENT, FUTEX_FOR_UNKNOWN };
enum futex_use futex_use_at(const struct profile *profile, uint32_t node);

#endif
