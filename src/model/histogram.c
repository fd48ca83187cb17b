#include "model/histogram.h"

static uint32_t width_bits(uint32_t index) {
    uint32_t power = index >> HISTOGRAM_PRECISION;
    return power ? power - 1 : 0;
}

uint64_t histogram_bucket_low(uint32_t index) {
    uint32_t bits = width_bits(index);
    return (uint64_t)(index - (bits << HISTOGRAM_PRECISION)) << bits;
}

uint64_t histogram_bucket_high(uint32_t index) {
    return histogram_bucket_low(index) + (((uint64_t)1 << width_bits(index)) - 1);
}

static void merge_buckets(struct histogram *into, const struct histogram *from) {
    struct histogram merged = {0};
    size_t next = 0;
    VEC_EACH (added, from->buckets) {
        struct bucket sum = *added;
        for (; next < into->buckets.count && into->buckets.items[next].index <= sum.index; next++)
            if (into->buckets.items[next].index == sum.index)
                sum.count += into->buckets.items[next].count;
            else
                VEC_PUSH(merged.buckets, into->buckets.items[next]);
        VEC_PUSH(merged.buckets, sum);
    }
    for (; next < into->buckets.count; next++)
        VEC_PUSH(merged.buckets, into->buckets.items[next]);
    histogram_free(into);
    into->buckets = merged.buckets;
}

void histogram_merge(struct histogram *into, const struct histogram *from) {
    if (!from->count)
        return;
    if (!into->count || from->min < into->min)
        into->min = from->min;
    if (from->max > into->max)
        into->max = from->max;
    into->count += from->count;
    if (__builtin_add_overflow(into->sum, from->sum, &into->sum))
        into->sum = UINT64_MAX;
    merge_buckets(into, from);
}

void histogram_add(struct histogram *histogram, uint64_t value) {
    struct bucket bucket = {histogram_bucket(value), 1};
    histogram_merge(histogram, &(struct histogram){1, value, value, value, {&bucket, 1, 1}});
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent) {
    if (percent <= 0)
        return histogram->min;
    uint64_t seen = 0;
    VEC_EACH (bucket, histogram->buckets) {
        seen += bucket->count;
        if (percent >= 100 || 100 * (double)seen < percent * (double)histogram->count)
            continue;
        uint64_t low = histogram_bucket_low(bucket->index);
        uint64_t middle = low + (histogram_bucket_high(bucket->index) - low) / 2;
        if (middle < histogram->min)
            return histogram->min;
        return middle < histogram->max ? middle : histogram->max;
    }
    return histogram->max;
}
