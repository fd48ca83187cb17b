// Distributions over the whole 64-bit range. A bucket's middle is within 1% of all its values.
#ifndef TARE_MODEL_HISTOGRAM_H
#define TARE_MODEL_HISTOGRAM_H

#include "base/vec.h"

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
    uint64_t count, sum, min, max; // `sum` stops at UINT64_MAX
    VEC(struct bucket) buckets;    // the occupied ones, ascending
};

static inline uint32_t histogram_bucket(uint64_t value) {
    uint32_t shift =
        63 - HISTOGRAM_PRECISION - (uint32_t)__builtin_clzll(value | 1 << HISTOGRAM_PRECISION);
    return (shift << HISTOGRAM_PRECISION) + (uint32_t)(value >> shift);
}

// The least and the greatest value of a bucket. `index` must be below HISTOGRAM_BUCKETS.
uint64_t histogram_bucket_low(uint32_t index);
uint64_t histogram_bucket_high(uint32_t index);

void histogram_add(struct histogram *histogram, uint64_t value);
void histogram_merge(struct histogram *into, const struct histogram *from);

// The value that `percent` of all values do not exceed, or 0 where there are none.
uint64_t histogram_percentile(const struct histogram *histogram, double percent);

static inline void histogram_free(struct histogram *histogram) {
    VEC_FREE(histogram->buckets);
}

#endif
