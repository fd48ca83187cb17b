// How threads share the heap's tables.
#ifndef TARE_RUNTIME_HEAP_SHARING_H
#define TARE_RUNTIME_HEAP_SHARING_H

#include "protocol/heap.h"
#include "runtime/runtime.h"

// While a process has one thread, the tables need no locked instructions. This is that thread's
// pointer, or NULL. Functions that take `alone` are told whether it is set.
extern const void *only_thread;

static inline bool heap_lock_try(struct heap_lock *lock) {
    return COMPARE_AND_SWAP(lock->holder, 0, (uintptr_t)__builtin_thread_pointer());
}

bool heap_lock_wait(struct heap_lock *lock);

// Fails where the holder is this very thread, or does not come back.
static inline bool heap_lock_take(struct heap_lock *lock, bool alone) {
    if (!alone || lock->holder)
        return heap_lock_try(lock) || heap_lock_wait(lock);
    STORE(lock->holder, (uintptr_t)__builtin_thread_pointer()); // for a signal handler to see
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return true;
}

static inline void heap_unlock(struct heap_lock *lock) {
    STORE(lock->holder, 0);
}

#endif
