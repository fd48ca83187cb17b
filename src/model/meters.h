// What a program measured through tare.h. Times are in nanoseconds, with the clock's own cost taken
// out, and positions count from the start of the recording. Rows that have no `thread` are summed
// over threads and processes, so each name (or path, for a scope) stands once in its table.
#ifndef TARE_MODEL_METERS_H
#define TARE_MODEL_METERS_H

#include "base/vec.h"
#include "model/histogram.h"

#include <stdint.h>

enum span_kind { SPAN_SCOPE, SPAN_PHASE, SPAN_PAUSE, SPAN_STATE, SPAN_KINDS };

// A scope, phase or pause reached by one path. A parent precedes its children.
struct scope {
    const char *name;
    uint32_t parent; // or NONE
    uint32_t kind;   // an enum span_kind
    uint64_t calls, total_ns, max_ns;
    uint64_t user_ns, system_ns; // of the whole process; phases only
};

// One run of a phase. A parent precedes its children, and siblings stand in start order.
struct phase_run {
    const char *name;
    uint32_t parent; // another run, or NONE
    uint64_t start_ns, ns, user_ns, system_ns;
};

struct counter {
    const char *name;
    int64_t value;
};

struct gauge {
    const char *name;
    int64_t last, max;
};

struct distribution {
    const char *name;
    struct histogram values;
};

// The window of one width that pauses filled most. Rows ascend by width.
struct utilization {
    uint64_t window_ns;
    uint64_t paused_ns;
    uint64_t start_ns;
};

// One thread's time in one declared state.
struct thread_state {
    const char *name;
    uint32_t thread;
    uint64_t ns, entries;
};

// A stretch of the timeline. A thread's scopes, phases and pauses nest, and its states follow one
// another. Rows are in no particular order.
struct span {
    const char *name;
    uint32_t kind; // an enum span_kind
    uint32_t thread;
    uint64_t start_ns, ns;
};

struct meters {
    VEC(struct scope) scopes;
    VEC(struct phase_run) phase_runs;
    VEC(struct counter) counters;
    VEC(struct gauge) gauges;
    VEC(struct distribution) histograms;
    VEC(struct distribution) pauses; // the lengths of each kind of pause
    VEC(struct utilization) utilization;
    VEC(struct thread_state) states;
    VEC(struct span) timeline;
    uint64_t dropped_spans; // earlier ones that the timeline no longer holds
};

// The share of the window that was left to the program, from 0 to 1.
static inline double utilization_share(const struct utilization *row) {
    return row->paused_ns < row->window_ns ? 1 - (double)row->paused_ns / (double)row->window_ns
                                           : 0;
}

static inline void meters_free(struct meters *meters) {
    VEC_EACH (histogram, meters->histograms)
        histogram_free(&histogram->values);
    VEC_EACH (pause, meters->pauses)
        histogram_free(&pause->values);
    VEC_FREE(meters->scopes);
    VEC_FREE(meters->phase_runs);
    VEC_FREE(meters->counters);
    VEC_FREE(meters->gauges);
    VEC_FREE(meters->histograms);
    VEC_FREE(meters->pauses);
    VEC_FREE(meters->utilization);
    VEC_FREE(meters->states);
    VEC_FREE(meters->timeline);
}

#endif
