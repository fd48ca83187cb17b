// The kinds of function that the runtime intercepts: what each does, and where its arguments are.
#ifndef TARE_PROTOCOL_INTERCEPTS_H
#define TARE_PROTOCOL_INTERCEPTS_H

enum intercept_kind {
    NOT_INTERCEPTED,

    CALL_FREE,           // (block)
    CALL_LIBC_FREE,      // (block), and it calls no other of these
    CALL_MALLOC,         // (size)
    CALL_MEMALIGN,       // (_, size)
    CALL_CALLOC,         // (count, size)
    CALL_HEAP_CALLOC,    // (_, count, size)
    CALL_POSIX_MEMALIGN, // (&block, _, size), which returns 0
    CALL_STRDUP,         // returns a new string
    CALL_REALLOC,        // (block, size)
    CALL_REALLOCARRAY,   // (block, count, size)
    CALL_HEAP_REALLOC,   // (_, block, size)
    CALL_RUST_REALLOC,   // (block, _, _, size)
    CALL_XALLOCX,        // (block, size), which returns the size that the block now has
    CALL_MMAP,           // (_, size)
    CALL_NEW_THREAD,

    FIRST_LOCK_CALL, // the lock is the first argument, unless noted
    CALL_MUTEX_LOCK = FIRST_LOCK_CALL,
    CALL_MUTEX_TRYLOCK,
    CALL_MUTEX_UNLOCK,
    CALL_READ_LOCK,
    CALL_READ_TRYLOCK,
    CALL_WRITE_LOCK,
    CALL_WRITE_TRYLOCK,
    CALL_RWLOCK_UNLOCK,
    CALL_SEMAPHORE_WAIT,
    CALL_SEMAPHORE_TRYWAIT,
    CALL_SEMAPHORE_POST,
    CALL_SPIN_LOCK,
    CALL_SPIN_TRYLOCK,
    CALL_SPIN_UNLOCK,
    CALL_CONDITION_WAIT, // (_, mutex)
    CALL_LOCK_RENEWAL,   // a lock's life begins or ends
    CALL_SYSCALL,        // (number, futex, operation, value)
};

#endif
