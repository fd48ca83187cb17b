// The kernel discards a signal that a program ignores, unless it is meant for a thread that is
// traced. It then breaks that thread's system call, or another's if that one is stopped. The first
// can be mended. The second cannot, so a thread that may get such a signal is not stopped then.
#ifndef TARE_RECORD_STOPS_IGNORED_SIGNALS_H
#define TARE_RECORD_STOPS_IGNORED_SIGNALS_H

#include "process/task.h"

// A set has bit N - 1 for signal N, as in /proc.
static inline uint64_t signal_bit(int number) {
    return 1ULL << (number - 1);
}

bool signal_is_ignored(uint32_t tid, int number);

// Whether a signal is about to be delivered to a thread, and all that are would be ignored.
bool only_ignored_signals_pend(uint32_t tid);

uint64_t ignored_signals_pending(uint32_t tid);

// What such a signal could do in one process. Zeroed, nothing.
struct exposure {
    uint32_t waiters; // threads that have been seen in a call that any signal breaks
    uint64_t open_to; // the signals that one of them does not block
    bool is_certain; // a later thread than the first makes a call that breaks whatever it waits for
    uint64_t seen;   // ignored signals that have come
};

// One thread's part in that. Zeroed, it has none.
struct exposed_thread {
    bool is_waiter, has_had_children;
};

// For a thread that is blocked.
void exposure_add(struct exposure *exposure, struct exposed_thread *thread,
                  const struct task *task);

static inline bool exposure_reaches_others(const struct exposure *exposure,
                                           const struct exposed_thread *thread) {
    return exposure->waiters > (uint32_t)thread->is_waiter;
}

// It is `wary` of signals that nothing foretells, too, where there can be another source of
// samples.
bool exposure_forbids_stop(const struct exposure *exposure, struct exposed_thread *thread,
                           const struct task *task, bool wary);

#endif
