// Comparisons for qsort. One that goes by several unsigned keys, the first deciding first, is:
//     return COMPARE_KEYS((a->thread, a->start), (b->thread, b->start));
#ifndef TARE_BASE_COMPARE_H
#define TARE_BASE_COMPARE_H

#include "base/vec.h"

#include <stdint.h>

#define KEY_ARRAY(...) ((const uint64_t[]){__VA_ARGS__})
#define COMPARE_KEYS(left, right)                                                                  \
    compare_keys(KEY_ARRAY left, KEY_ARRAY right, COUNT_OF(KEY_ARRAY left))

static inline int compare_keys(const uint64_t *left, const uint64_t *right, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}

// Negative where the first is greater.
static inline int descending(uint64_t first, uint64_t second) {
    return (first < second) - (first > second);
}

#endif
