// How many CPUs this process may run on.
#ifndef TARE_BASE_CPUS_H
#define TARE_BASE_CPUS_H

#include <sched.h>
#include <stddef.h>

enum { MOST_WORKERS = 8 };

static inline size_t allowed_cpus(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? (size_t)CPU_COUNT(&set) : CPU_SETSIZE;
}

// The threads among which to divide a job.
static inline size_t worker_count(void) {
    size_t allowed = allowed_cpus();
    return allowed < MOST_WORKERS ? allowed : MOST_WORKERS;
}

#endif
