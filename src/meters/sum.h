// Adds rows to a profile's meters, so that each name or path still stands once.
#ifndef TARE_METERS_SUM_H
#define TARE_METERS_SUM_H

#include "model/model.h"

// Names given to it must be the profile's own (see profile_text).
struct meter_sum {
    struct meters *meters;
    struct map rows;
};

struct meter_sum meter_sum_begin(struct meters *meters);
void meter_sum_end(struct meter_sum *sum);

// Returns the scope's row.
uint32_t sum_scope(struct meter_sum *sum, struct scope scope);
void sum_counter(struct meter_sum *sum, struct counter counter);
// Keeps the higher mark, and the level that was added last.
void sum_gauge(struct meter_sum *sum, struct gauge gauge);
void sum_histogram(struct meter_sum *sum, const char *name, const struct histogram *values);
void sum_pause(struct meter_sum *sum, const char *name, const struct histogram *ns);
// Keeps the worse window.
void sum_utilization(struct meter_sum *sum, struct utilization row);
// Joins only the states that were added since meter_sum_begin.
void sum_state(struct meter_sum *sum, struct thread_state state);

// Adds another profile's meters, but for the states and the timeline, which belong to threads.
void meters_merge(struct profile *into, const struct meters *from);

#endif
