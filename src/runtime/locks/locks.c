// A thread that finds a lock taken joins its waiters. Whoever releases the lock is charged with all
// the waiting since the last charge, and with the time that the next holder takes to wake. So the
// holders' figures add up to the waiters'.
#include "runtime/locks/locks.h"

#include "runtime/locks/glibc.h"
#include "runtime/locks/tables.h"
#include "runtime/pairs.h"

#include <errno.h>
#include <unwind.h>

// An attempt to take a lock.
struct attempt {
    enum lock_kind kind;
    bool may_wait;
    bool shared; // it leaves the lock open to others
    bool busy, reentered;
};

enum { REGULAR_STREAK = 16 };

static const uint64_t ONE_CHARGE = UINT64_C(1) << 32;

static inline uint64_t later(uint64_t one, uint64_t other) {
    return one > other ? one : other;
}

static inline struct lock_thread *own_locks(void) {
    return &lock_figures->threads[own_thread_slot()];
}

static inline bool is_counting(void) {
    return !LOAD(runtime.arena->stopped);
}

// 0 where the program has forbidden itself the counter.
static inline uint64_t read_clock(void) {
    int64_t state;
    uint64_t ticks;
    do {
        state = LOAD(lock_figures->clock);
        ticks = read_counter();
    } while (state != LOAD(lock_figures->clock));
    return ticks ? lock_clock(state, ticks) : 0;
}

static void add_waiting(struct lock_state *state, uint64_t base_change, int64_t waiters_change) {
    int64_t base = LOAD(state->waiting.base), waiters = LOAD(state->waiting.waiters);
    while (!pair_compare_and_swap(&state->waiting, &base, &waiters,
                                  (int64_t)((uint64_t)base + base_change),
                                  waiters + waiters_change)) {
    }
}

// Charges a site with the waiting that nobody has been charged with. It also changes the pair, so
// that a waiter who is about to leave reads the clock again, and leaves after this time.
static __attribute__((noinline)) void charge_waiting(struct lock_state *state, uint32_t site,
                                                     bool has_waited) {
    int64_t base = LOAD(state->waiting.base), waiters = LOAD(state->waiting.waiters);
    uint64_t now, charged;
    do
        now = read_clock();
    while (!pair_compare_and_swap(&state->waiting, &base, &waiters, base,
                                  (int64_t)((uint64_t)waiters + ONE_CHARGE)));
    uint64_t total = (uint64_t)base + (uint32_t)waiters * now;
    do
        charged = LOAD(state->charged);
    while ((int64_t)(total - charged) > 0 && !COMPARE_AND_SWAP(state->charged, charged, total));
    if (!site || !now || (int64_t)(total - charged) <= 0)
        return;
    uint64_t due = total - charged, reset = LOAD(lock_figures->counting_since),
             since_reset = (later(now, reset) - reset) * ((uint32_t)waiters + has_waited);
    FETCH_ADD(lock_figures->sites[site].caused, reset && due > since_reset ? since_reset : due);
}

static inline void charge(struct lock_state *state, uint32_t site, bool has_waited) {
    if ((uint32_t)LOAD(state->waiting.waiters) ||
        (uint64_t)LOAD(state->waiting.base) != LOAD(state->charged))
        charge_waiting(state, site, has_waited);
}

// Returns the time at which it left.
static uint64_t leave_waiters(struct lock_state *state, uint64_t since) {
    int64_t base = LOAD(state->waiting.base), waiters = LOAD(state->waiting.waiters);
    uint64_t now;
    do
        now = later(read_clock(), since);
    while (!pair_compare_and_swap(&state->waiting, &base, &waiters, (int64_t)((uint64_t)base + now),
                                  waiters - 1));
    return now;
}

// When the thread's wait began, or 0 if it has none.
static uint64_t take_wait(struct lock_thread *thread) {
    return __atomic_exchange_n(&thread->waiting_since, 0, __ATOMIC_ACQ_REL);
}

static void join_waiters(struct lock_state *state, uint32_t site, uint64_t now) {
    struct lock_thread *thread = own_locks();
    uint64_t abandoned = take_wait(thread); // by a longjmp, so its length is not known
    if (abandoned && lock_state_numbered(thread->waiting_lock))
        add_waiting(lock_state_numbered(thread->waiting_lock), abandoned, -1);
    thread->waiting_site = site;
    thread->waiting_lock = lock_state_number(state);
    thread->holding_site = state ? LOAD(state->holder) ?: LOAD(state->reader) : 0;
    if (state)
        add_waiting(state, -now, 1);
    STORE(thread->waiting_since, now);
}

static void end_wait(void) {
    struct lock_thread *thread = own_locks();
    struct lock_state *state = lock_state_numbered(thread->waiting_lock);
    uint64_t since = take_wait(thread);
    if (!since)
        return;
    uint64_t now = state ? leave_waiters(state, since) : read_clock();
    since = later(since, LOAD(lock_figures->counting_since));
    if (now > since)
        SOLE_ADD(lock_figures->sites[thread->waiting_site % LOCK_SITES].waited, now - since);
}

__attribute__((used)) static _Unwind_Reason_Code cancel_wait(int version, _Unwind_Action actions) {
    (void)version;
    if (actions & _UA_CLEANUP_PHASE && lock_figures)
        end_wait();
    return _URC_CONTINUE_UNWIND;
}

// Returns false if the recording is no longer the same.
static __attribute__((noinline)) bool run_call(struct intercept *call) {
    ON_UNWINDING(cancel_wait);
    uint64_t recording = recording_identity();
    intercept_proceed(call);
    return recording == recording_identity();
}

static inline struct attempt attempt_of(const struct intercept *call, struct lock_state *state) {
    const void *lock = (const void *)call->arguments[0];
    bool own;
    switch (call->kind) {
    case CALL_MUTEX_LOCK:
    case CALL_MUTEX_TRYLOCK:
        own = mutex_is_held_by(lock, local.thread->tid);
        return (struct attempt){LOCK_MUTEX, call->kind == CALL_MUTEX_LOCK && !own,
                                .busy = mutex_is_held(lock), .reentered = own};
    case CALL_READ_LOCK:
    case CALL_READ_TRYLOCK:
        return (struct attempt){LOCK_RWLOCK, call->kind == CALL_READ_LOCK, .shared = true,
                                .busy = rwlock_stops_reader(lock)};
    case CALL_WRITE_LOCK:
    case CALL_WRITE_TRYLOCK:
        return (struct attempt){LOCK_RWLOCK, call->kind == CALL_WRITE_LOCK,
                                .busy = rwlock_stops_writer(lock)};
    case CALL_SEMAPHORE_WAIT:
    case CALL_SEMAPHORE_TRYWAIT:
        return (struct attempt){LOCK_SEMAPHORE, call->kind == CALL_SEMAPHORE_WAIT,
                                .shared = semaphore_value(lock) > 1,
                                .busy = !semaphore_value(lock)};
    default:
        return (struct attempt){LOCK_SPIN, call->kind == CALL_SPIN_LOCK,
                                .busy = state && LOAD(state->holder)};
    }
}

// With no room left, the reader is known by the path that unlocks.
static void add_reader(struct lock_state *state, uint32_t site) {
    struct lock_thread *thread = own_locks();
    STORE(state->reader, site);
    SOLE_ADD(state->shared_turns, 1);
    for (size_t i = 0; i < MOST_READ_LOCKS; i++) {
        if (!thread->reading[i].lock) {
            thread->reading[i].lock = lock_state_number(state);
            thread->reading[i].site = site;
            return;
        }
    }
}

static uint32_t remove_reader(const struct lock_state *state) {
    struct lock_thread *thread = own_locks();
    uint32_t number = lock_state_number(state);
    for (size_t i = MOST_READ_LOCKS; i--;) {
        if (thread->reading[i].lock == number) {
            thread->reading[i].lock = 0;
            return thread->reading[i].site % LOCK_SITES;
        }
    }
    return 0;
}

// A mutex that looks free may yet be taken by another thread first, so a thread reads the counter
// before each attempt. The one that keeps taking it is spared that: whoever overtakes it notes the
// time instead. That time stands until the regular has had the mutex again.
static inline void note_taker(struct lock_state *state) {
    uint16_t self = (uint16_t)own_thread_slot();
    if (state->regular == self) {
        if (state->overtaken) {
            STORE(state->regular, 0);
            STORE(state->overtaken, 0);
        }
    } else if (state->regular) {
        if (!state->overtaken)
            STORE(state->overtaken, read_clock());
    } else {
        state->streak = state->taker == self ? (uint16_t)(state->streak + 1) : 0;
        state->taker = self;
        if (state->streak == REGULAR_STREAK)
            STORE(state->regular, self);
    }
}

// A semaphore has no holder. Its waiters wait for whoever posts it.
static inline __attribute__((always_inline)) void hold(struct lock_state *state,
                                                       struct attempt attempt, uint32_t site) {
    if (attempt.kind == LOCK_RWLOCK && attempt.shared) {
        add_reader(state, site);
    } else if (!attempt.shared && !attempt.reentered) {
        if (attempt.kind == LOCK_MUTEX)
            note_taker(state);
        STORE(state->holder, attempt.kind == LOCK_SEMAPHORE ? 0 : site);
        SOLE_ADD(state->turns, 1);
    }
}

static inline bool has_acquired(const struct intercept *call) {
    return (int)call->result == 0 || (int)call->result == EOWNERDEAD;
}

// A holder in another process releases it unseen.
static void end_contention(const struct intercept *call, struct lock_state *state,
                           uint32_t releases) {
    end_wait();
    if (state && has_acquired(call))
        charge(state, LOAD(state->releases) != releases ? LOAD(state->releaser) : 0, true);
    else if (state)
        charge(state, LOAD(state->holder) ?: LOAD(state->reader), true);
}

static inline void count_acquisition(uint32_t site, bool contended) {
    if (!is_counting())
        return;
    SOLE_ADD(lock_figures->sites[site].acquisitions, 1);
    if (contended)
        SOLE_ADD(lock_figures->sites[site].contended, 1);
}

// A lock that looked free may be taken by another thread first. Its turns then show that.
static __attribute__((noinline)) bool acquire(struct intercept *call, struct lock_state *state) {
    static const struct lock_state absent;
    const struct lock_state *seen = state ? state : &absent;
    uint32_t turns = LOAD(seen->turns), shared_turns = LOAD(seen->shared_turns);
    uint32_t releases = LOAD(seen->releases);
    struct attempt attempt = attempt_of(call, state);
    uint32_t site = lock_site_for(call, state, attempt.kind);
    uint64_t since = attempt.may_wait ? read_clock() : 0;
    bool contended = attempt.may_wait && attempt.busy;
    if (contended && since)
        join_waiters(state, site, since);
    if (!run_call(call))
        return true;
    if (!contended && attempt.may_wait) {
        contended = LOAD(seen->turns) != turns ||
                    (!attempt.shared && LOAD(seen->shared_turns) != shared_turns);
        if (contended && since)
            join_waiters(state, site, since);
    }
    if (contended)
        end_contention(call, state, releases);
    if (has_acquired(call) && state)
        hold(state, attempt, site);
    if (has_acquired(call))
        count_acquisition(site, contended);
    return intercept_finish(call);
}

// The same, shortened for a free mutex and its regular.
static __attribute__((noinline)) bool lock_mutex(struct intercept *call) {
    struct lock_state *state = lock_state_at(call->arguments[0], true);
    if (!state)
        return acquire(call, state);
    uint32_t turns = LOAD(state->turns), releases = LOAD(state->releases);
    if (LOAD(state->regular) != own_thread_slot() || LOAD(state->overtaken) ||
        mutex_is_held((const void *)call->arguments[0]))
        return acquire(call, state);
    uint32_t site = lock_site_for(call, state, LOCK_MUTEX);
    uint64_t recording = recording_identity();
    intercept_proceed(call);
    if (recording != recording_identity())
        return true;
    bool contended = LOAD(state->turns) != turns;
    if (contended) {
        if (LOAD(state->overtaken))
            join_waiters(state, site, LOAD(state->overtaken));
        end_contention(call, state, releases);
    }
    if (has_acquired(call)) {
        hold(state, (struct attempt){.kind = LOCK_MUTEX}, site);
        count_acquisition(site, contended);
    }
    return intercept_finish(call);
}

// A lock that was taken before the recording is charged to the path that releases it.
static inline __attribute__((always_inline)) void release(const struct intercept *call,
                                                          struct lock_state *state,
                                                          enum lock_kind kind, uint32_t holder) {
    if (!holder && LOAD(state->name))
        holder = lock_site_for(call, state, kind);
    STORE(state->holder, 0);
    STORE(state->releaser, holder);
    SOLE_ADD(state->releases, 1);
    charge(state, holder, false);
}

// Of several readers, the last to leave is the one that kept the writer waiting.
static void unlock(const struct intercept *call, struct lock_state *state) {
    const void *lock = (const void *)call->arguments[0];
    if (call->kind == CALL_SEMAPHORE_POST) {
        release(call, state, LOCK_SEMAPHORE, 0);
    } else if (call->kind == CALL_SPIN_UNLOCK) {
        if (LOAD(state->holder)) // pthread_spin_init is the same function
            release(call, state, LOCK_SPIN, LOAD(state->holder));
    } else if (rwlock_is_written_by(lock, local.thread->tid)) {
        release(call, state, LOCK_RWLOCK, LOAD(state->holder));
    } else {
        uint32_t reader = remove_reader(state);
        if (rwlock_readers(lock) <= 1)
            release(call, state, LOCK_RWLOCK, reader);
    }
}

// The mutex is free meanwhile. Taking it back is part of the wait, and no acquisition.
static bool wait_for_condition(struct intercept *call, struct lock_state *state) {
    uint32_t holder = LOAD(state->holder);
    release(call, state, LOCK_MUTEX, holder);
    if (!run_call(call))
        return true;
    hold(state, (struct attempt){.kind = LOCK_MUTEX}, holder);
    return intercept_finish(call);
}

// Whoever wakes the futex stands for its holder.
static bool wait_for_futex(struct intercept *call) {
    struct lock_state *state = lock_state_at(call->arguments[1], true);
    uint32_t site = lock_site_for(call, state, LOCK_FUTEX);
    uint64_t since = read_clock();
    if (since)
        join_waiters(state, site, since);
    if (!run_call(call))
        return true;
    end_wait();
    if (state)
        charge(state, call->result == 0 ? LOAD(state->releaser) : 0, true);
    if (call->result == 0 && is_counting())
        SOLE_ADD(lock_figures->sites[site].contended, 1);
    return intercept_finish(call);
}

static inline uint32_t futex_operation(const struct intercept *call) {
    return call->arguments[0] == SYS_futex ? (uint32_t)call->arguments[2] & (uint32_t)FUTEX_CMD_MASK
                                           : UINT32_MAX;
}

static __attribute__((noinline)) bool on_other_call(struct intercept *call) {
    struct lock_state *state;
    uint32_t operation;
    switch (call->kind) {
    case CALL_RWLOCK_UNLOCK:
    case CALL_SEMAPHORE_POST:
    case CALL_SPIN_UNLOCK:
        if ((state = lock_state_at(call->arguments[0], false)))
            unlock(call, state);
        break;
    case CALL_CONDITION_WAIT:
        if ((state = lock_state_at(call->arguments[1], false)))
            return wait_for_condition(call, state);
        break;
    case CALL_LOCK_RENEWAL:
        if ((state = lock_state_at(call->arguments[0], false)))
            state->name = state->holder = state->reader = state->releaser = 0;
        break;
    case CALL_SYSCALL:
        operation = futex_operation(call);
        if (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET)
            return wait_for_futex(call);
        if ((operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET) &&
            (state = lock_state_at(call->arguments[1], false)))
            release(call, state, LOCK_FUTEX, 0);
        break;
    default:
        return acquire(call, lock_state_at(call->arguments[0], true));
    }
    return false;
}

static __attribute__((noinline)) bool unlock_mutex(const struct intercept *call) {
    struct lock_state *state = lock_state_at(call->arguments[0], false);
    if (state && !mutex_is_reentered((const void *)call->arguments[0]))
        release(call, state, LOCK_MUTEX, LOAD(state->holder));
    return false;
}

bool on_lock_call(struct intercept *call) {
    if (!lock_figures || !runtime.process || !call->reference.word)
        return false;
    return call->kind == CALL_MUTEX_LOCK     ? lock_mutex(call)
           : call->kind == CALL_MUTEX_UNLOCK ? unlock_mutex(call)
                                             : on_other_call(call);
}
