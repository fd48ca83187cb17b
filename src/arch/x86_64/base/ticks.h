// The cycle counter, which every process on a machine reads alike.
#ifndef TARE_BASE_TICKS_H
#define TARE_BASE_TICKS_H

#include <stdint.h>

static inline uint64_t ticks_now(void) {
    return __builtin_ia32_rdtsc();
}

#endif
