#include "meters/sum.h"

// A scope's table is its kind.
enum { COUNTERS = SPAN_KINDS, GAUGES, HISTOGRAMS, PAUSES };

static uint32_t *row_of(struct meter_sum *sum, uint32_t table, const char *name, uint32_t owner) {
    return map_at(&sum->rows, (uintptr_t)name, (uint64_t)table << 32 | owner);
}

#define INDEX_BY_NAME(sum, table, rows)                                                            \
    VEC_EACH (row, rows)                                                                           \
    *row_of(sum, table, row->name, NONE) = (uint32_t)(row - (rows).items)

// The row with that key, which starts as `blank`.
#define ROW(sum, table, rows, name, owner, ...)                                                    \
    ROW_AT(row_of(sum, table, name, owner), rows, __VA_ARGS__)

struct meter_sum meter_sum_begin(struct meters *meters) {
    struct meter_sum sum = {.meters = meters};
    VEC_EACH (scope, meters->scopes)
        *row_of(&sum, scope->kind, scope->name, scope->parent) =
            (uint32_t)(scope - meters->scopes.items);
    INDEX_BY_NAME(&sum, COUNTERS, meters->counters);
    INDEX_BY_NAME(&sum, GAUGES, meters->gauges);
    INDEX_BY_NAME(&sum, HISTOGRAMS, meters->histograms);
    INDEX_BY_NAME(&sum, PAUSES, meters->pauses);
    return sum;
}

static int by_width(const void *first, const void *second) {
    const struct utilization *a = first, *b = second;
    return (a->window_ns > b->window_ns) - (a->window_ns < b->window_ns);
}

void meter_sum_end(struct meter_sum *sum) {
    VEC_SORT(sum->meters->utilization, by_width);
    map_free(&sum->rows);
}

uint32_t sum_scope(struct meter_sum *sum, struct scope scope) {
    struct scope *row =
        ROW(sum, scope.kind, sum->meters->scopes, scope.name, scope.parent,
            (struct scope){.name = scope.name, .parent = scope.parent, .kind = scope.kind});
    row->calls += scope.calls;
    row->total_ns += scope.total_ns;
    row->user_ns += scope.user_ns;
    row->system_ns += scope.system_ns;
    if (scope.max_ns > row->max_ns)
        row->max_ns = scope.max_ns;
    return (uint32_t)(row - sum->meters->scopes.items);
}

void sum_counter(struct meter_sum *sum, struct counter counter) {
    struct counter *row = ROW(sum, COUNTERS, sum->meters->counters, counter.name, NONE,
                              (struct counter){.name = counter.name});
    row->value = (int64_t)((uint64_t)row->value + (uint64_t)counter.value);
}

void sum_gauge(struct meter_sum *sum, struct gauge gauge) {
    struct gauge *row = ROW(sum, GAUGES, sum->meters->gauges, gauge.name, NONE, gauge);
    row->last = gauge.last;
    if (gauge.max > row->max)
        row->max = gauge.max;
}

void sum_histogram(struct meter_sum *sum, const char *name, const struct histogram *values) {
    struct distribution *row = ROW(sum, HISTOGRAMS, sum->meters->histograms, name, NONE,
                                   (struct distribution){.name = name});
    histogram_merge(&row->values, values);
}

void sum_pause(struct meter_sum *sum, const char *name, const struct histogram *ns) {
    struct distribution *row =
        ROW(sum, PAUSES, sum->meters->pauses, name, NONE, (struct distribution){.name = name});
    histogram_merge(&row->values, ns);
}

void sum_utilization(struct meter_sum *sum, struct utilization row) {
    VEC_EACH (known, sum->meters->utilization)
        if (known->window_ns == row.window_ns) {
            if (row.paused_ns > known->paused_ns)
                *known = row;
            return;
        }
    VEC_PUSH(sum->meters->utilization, row);
}

void sum_state(struct meter_sum *sum, struct thread_state state) {
    struct thread_state *row =
        ROW(sum, SPAN_STATE, sum->meters->states, state.name, state.thread,
            (struct thread_state){.name = state.name, .thread = state.thread});
    row->ns += state.ns;
    row->entries += state.entries;
}

// A copy of a row that uses the profile's copy of its name.
#define ADOPTED(profile, row)                                                                      \
    ({                                                                                             \
        __auto_type adopted_ = *(row);                                                             \
        adopted_.name = profile_text(profile, adopted_.name);                                      \
        adopted_;                                                                                  \
    })

static void merge_scopes(struct profile *into, struct meter_sum *sum, const struct meters *from) {
    uint32_t *rows = zeroed(from->scopes.count, sizeof *rows);
    for (size_t i = 0; i < from->scopes.count; i++) {
        struct scope scope = ADOPTED(into, &from->scopes.items[i]);
        if (scope.parent != NONE)
            scope.parent = rows[scope.parent];
        rows[i] = sum_scope(sum, scope);
    }
    free(rows);

    uint32_t first_run = (uint32_t)into->meters.phase_runs.count;
    VEC_EACH (row, from->phase_runs) {
        struct phase_run run = ADOPTED(into, row);
        if (run.parent != NONE)
            run.parent += first_run;
        VEC_PUSH(into->meters.phase_runs, run);
    }
}

void meters_merge(struct profile *into, const struct meters *from) {
    struct meter_sum sum = meter_sum_begin(&into->meters);
    merge_scopes(into, &sum, from);
    VEC_EACH (counter, from->counters)
        sum_counter(&sum, ADOPTED(into, counter));
    VEC_EACH (gauge, from->gauges)
        sum_gauge(&sum, ADOPTED(into, gauge));
    VEC_EACH (histogram, from->histograms)
        sum_histogram(&sum, profile_text(into, histogram->name), &histogram->values);
    VEC_EACH (pause, from->pauses)
        sum_pause(&sum, profile_text(into, pause->name), &pause->values);
    VEC_EACH (row, from->utilization)
        sum_utilization(&sum, *row);
    meter_sum_end(&sum);
}
