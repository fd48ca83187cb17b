// Changes two neighbouring words at once.
#ifndef TARE_RUNTIME_PAIRS_H
#define TARE_RUNTIME_PAIRS_H

#include <stdbool.h>
#include <stdint.h>

// `pair` is aligned to 16 bytes. Where it does not hold the old values, they are set to its own.
static inline bool pair_compare_and_swap(void *pair, int64_t *old_first, int64_t *old_second,
                                         int64_t first, int64_t second) {
    bool swapped;
    __asm__ volatile("lock cmpxchg16b %1"
                     : "=@ccz"(swapped), "+m"(*(__int128 *)pair), "+a"(*old_first),
                       "+d"(*old_second)
                     : "b"(first), "c"(second)
                     : "memory");
    return swapped;
}

#endif
