// Reads glibc's locks, to see whether a thread is about to wait. Nothing here writes to them.
#ifndef TARE_RUNTIME_LOCKS_GLIBC_H
#define TARE_RUNTIME_LOCKS_GLIBC_H

#include "base/atomics.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

// From glibc's nptl/pthreadP.h and nptl/pthread_rwlock_common.c, unchanged since 2.25.
enum {
    MUTEX_HAS_CEILING = 64,
    MUTEX_BELOW_CEILING = (1 << 19) - 1,
    RWLOCK_WRITE_PHASE = 1,
    RWLOCK_WRITER = 2, // one holds it, or is next
    RWLOCK_READERS_SHIFT = 3,
};

static inline bool mutex_is_held(const pthread_mutex_t *mutex) {
    int mask = mutex->__data.__kind & MUTEX_HAS_CEILING ? MUTEX_BELOW_CEILING : FUTEX_TID_MASK;
    return LOAD(mutex->__data.__lock) & mask;
}

static inline bool mutex_is_held_by(const pthread_mutex_t *mutex, uint32_t tid) {
    return tid && (uint32_t)LOAD(mutex->__data.__owner) == tid;
}

// Whether unlocking it once will leave it held.
static inline bool mutex_is_reentered(const pthread_mutex_t *mutex) {
    return LOAD(mutex->__data.__count) > 1;
}

// Those that wait for a writer are among them.
static inline unsigned rwlock_readers(const pthread_rwlock_t *lock) {
    return LOAD(lock->__data.__readers) >> RWLOCK_READERS_SHIFT;
}

static inline bool rwlock_is_written_by(const pthread_rwlock_t *lock, uint32_t tid) {
    return tid && (uint32_t)LOAD(lock->__data.__cur_writer) == tid;
}

static inline bool rwlock_stops_reader(const pthread_rwlock_t *lock) {
    unsigned word = LOAD(lock->__data.__readers);
    bool writers_first = lock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
    return word & RWLOCK_WRITER && (word & RWLOCK_WRITE_PHASE || writers_first);
}

static inline bool rwlock_stops_writer(const pthread_rwlock_t *lock) {
    return LOAD(lock->__data.__readers) & RWLOCK_WRITER || rwlock_readers(lock);
}

// The low half of its first word.
static inline uint32_t semaphore_value(const void *semaphore) {
    return (uint32_t)LOAD(*(const uint64_t *)semaphore);
}

#endif
