// The figures that a call path can have. Filters, trees, merge, diff, the page and the exports
// carry every row of this table, so a new figure needs only a row here and something to record it.
#ifndef TARE_MODEL_METRICS_H
#define TARE_MODEL_METRICS_H

enum metric_unit { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_BYTES };

// ROW(constant, name in options and in the file, unit, pprof's sample type, what a title calls it)
// Those before FIRST_SPARSE_METRIC follow from a node's own fields. The rest are rows of `figures`.
#define EACH_METRIC(ROW)                                                                           \
    ROW(METRIC_TIME, "self", UNIT_NANOSECONDS, "time", "time")                                     \
    ROW(METRIC_CPU, "cpu", UNIT_NANOSECONDS, "cpu", "time on a CPU")                               \
    ROW(METRIC_CALLS, "calls", UNIT_COUNT, "calls", "calls")                                       \
    ROW(METRIC_SAMPLES, "samples", UNIT_COUNT, "samples", "samples")                               \
    ROW(METRIC_WAITING, "waiting", UNIT_NANOSECONDS, "waiting", "time spent waiting")              \
    ROW(METRIC_ALLOCATIONS, "allocations", UNIT_COUNT, "alloc_objects", "allocations")             \
    ROW(METRIC_ALLOCATED, "allocated", UNIT_BYTES, "alloc_space", "bytes allocated")               \
    ROW(METRIC_PEAK, "peak", UNIT_BYTES, "peak_space", "bytes live at the peak")                   \
    ROW(METRIC_LEAKED, "leaked", UNIT_BYTES, "inuse_space", "bytes never freed")                   \
    ROW(METRIC_TEMPORARY, "temporary", UNIT_COUNT, "temporary_objects", "temporary allocations")   \
    ROW(METRIC_CONTENDED, "contended", UNIT_COUNT, "contentions", "contended acquisitions")        \
    ROW(METRIC_LOCK_WAIT, "lock-wait", UNIT_NANOSECONDS, "delay", "time waiting for locks")

#define METRIC_CONSTANT(constant, ...) constant,
enum metric { EACH_METRIC(METRIC_CONSTANT) METRICS, FIRST_SPARSE_METRIC = METRIC_ALLOCATIONS };

struct metric_description {
    enum metric_unit unit;
    const char *sample_type, *title;
};

extern const struct metric_description metric_descriptions[METRICS];
extern const char *const metric_names[METRICS + 1]; // ends with NULL
extern const char *const metric_unit_names[];       // as pprof writes them

#endif
