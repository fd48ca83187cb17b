// Distributions over the whole 64-bit range. A bucket's middle is within 1% of all its values.
#ifndef TARE_FORMAT_HISTOGRAM_H
#define TARE_FORMAT_HISTOGRAM_H

#include "format/vec.h"

#include <stdint.h>

enum {
    HISTOGRAM_PRECISION = 6, // each power of two is cut into 2^6 buckets
    HISTOGRAM_BUCKETS = (65 - HISTOGRAM_PRECISION) << HISTOGRAM_PRECISION,
};

struct bucket {
    uint32_t index;
    uint64_t count;
};

struct histogram {
    uint64_t count, sum, min, max;
    VEC(struct bucket) buckets; // the occupied ones, ascending
};

static inline uint32_t histogram_bucket(uint64_t value) {
    uint32_t shift =
        63 - HISTOGRAM_PRECISION - (uint32_t)__builtin_clzll(value | 1 << HISTOGRAM_PRECISION);
    return (shift << HISTOGRAM_PRECISION) + (uint32_t)(value >> shift);
}

static inline void histogram_free(struct histogram *histogram) {
    VEC_FREE(histogram->buckets);
}

#endif
