#include "runtime/heap/sharing.h"

#include <linux/futex.h>
#include <time.h>

enum { SPINS = 200, NAP_NS = 20000, MOST_NAPS = 20000 };

const void *only_thread;

// The holder may be stopped, or a signal handler may have left by longjmp. The program must not
// hang for that, so the wait has an end. It naps on a futex, which every allocator may use too.
bool heap_lock_wait(struct heap_lock *lock) {
    for (uint32_t tries = 0; tries < SPINS + MOST_NAPS; tries++) {
        uintptr_t holder = LOAD(lock->holder);
        if (!holder && heap_lock_try(lock)) {
            STORE(lock->abandoned, false);
            return true;
        }
        if (holder == (uintptr_t)__builtin_thread_pointer() || LOAD(lock->abandoned))
            return false;
        if (tries >= SPINS)
            SYSTEM_CALL(SYS_futex, &lock->abandoned, FUTEX_WAIT_PRIVATE, false,
                        &(struct timespec){.tv_nsec = NAP_NS});
    }
    STORE(lock->abandoned, true);
    return false;
}
