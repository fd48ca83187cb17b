// The figures that a call path can have. Filters, trees, merge, diff, the page and the exports
// carry every row of this table, so a new figure needs only a row here and something to record it.
#ifndef TARE_MODEL_METRICS_H
#define TARE_MODEL_METRICS_H

#include <stdbool.h>

enum metric_unit { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_BYTES };

// ROW(constant, name in options and in the file, unit, pprof's sample type, what a title calls it,
//     the option that records it)
// Those before FIRST_SPARSE_METRIC follow from a node's own fields. The rest are rows of `figures`.
#define EACH_METRIC(ROW)                                                                           \
    ROW(METRIC_TIME, "self", UNIT_NANOSECONDS, "time", "time", NULL)                               \
    ROW(METRIC_CPU, "cpu", UNIT_NANOSECONDS, "cpu", "time on a CPU", NULL)                         \
    ROW(METRIC_CALLS, "calls", UNIT_COUNT, "calls", "calls", NULL)                                 \
    ROW(METRIC_SAMPLES, "samples", UNIT_COUNT, "samples", "samples", NULL)                         \
    ROW(METRIC_WAITING, "waiting", UNIT_NANOSECONDS, "waiting", "time spent waiting", NULL)        \
    ROW(METRIC_ALLOCATIONS, "allocations", UNIT_COUNT, "alloc_objects", "allocations", "--heap")   \
    ROW(METRIC_ALLOCATED, "allocated", UNIT_BYTES, "alloc_space", "bytes allocated", "--heap")     \
    ROW(METRIC_PEAK, "peak", UNIT_BYTES, "peak_space", "bytes live at the peak", "--heap")         \
    ROW(METRIC_LEAKED, "leaked", UNIT_BYTES, "inuse_space", "bytes never freed", "--heap")         \
    ROW(METRIC_TEMPORARY, "temporary", UNIT_COUNT, "temporary_objects", "temporary allocations",   \
        "--heap")                                                                                  \
    ROW(METRIC_CONTENDED, "contended", UNIT_COUNT, "contentions", "contended acquisitions",        \
        "--locks")                                                                                 \
    ROW(METRIC_LOCK_WAIT, "lock-wait", UNIT_NANOSECONDS, "delay", "time waiting for locks",        \
        "--locks")

#define METRIC_CONSTANT(constant, ...) constant,
enum metric { EACH_METRIC(METRIC_CONSTANT) METRICS, FIRST_SPARSE_METRIC = METRIC_ALLOCATIONS };

// A level, such as the bytes live now, can fall; the others only add up as a recording goes on.
static inline bool metric_is_level(enum metric metric) {
    return metric == METRIC_PEAK || metric == METRIC_LEAKED;
}

struct metric_description {
    enum metric_unit unit;
    const char *sample_type, *title, *option;
};

extern const struct metric_description metric_descriptions[METRICS];
extern const char *const metric_names[METRICS + 1]; // ends with NULL
extern const char *const metric_unit_names[];       // as pprof writes them

#endif
