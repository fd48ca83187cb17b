// The cycle counter, which every process on a machine reads alike.
#ifndef TARE_FORMAT_TICKS_H
#define TARE_FORMAT_TICKS_H

#include <stdint.h>
#include <time.h>

static inline uint64_t ticks_now(void) {
    return __builtin_ia32_rdtsc();
}

static inline uint64_t monotonic_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

#endif
