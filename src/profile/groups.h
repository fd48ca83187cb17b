// Costs summed by something other than the function.
#ifndef TARE_PROFILE_GROUPS_H
#define TARE_PROFILE_GROUPS_H

#include "profile/analysis.h"

enum grouping { BY_FUNCTION, BY_MODULE, BY_FILE, BY_THREAD, BY_PROCESS };

// Their names, for options and JSON, then NULL.
extern const char *const grouping_names[];

struct group {
    uint32_t row; // in the profile's table; for a file, that of one of its functions
    struct cost cost;
};

typedef VEC(struct group) groups_t;

// Those that have any calls or time, in no order.
groups_t groups_of(const struct analysis *analysis, enum grouping by);

// To be freed.
char *group_name(const struct analysis *analysis, enum grouping by, uint32_t row);

// The rows of `processes` that continue another of its rows.
size_t count_execs(const struct profile *profile);

enum order { ORDER_SELF, ORDER_TOTAL, ORDER_CALLS, ORDER_PER_CALL, ORDER_WAITING, ORDERS };

extern const char *const order_names[];

// The greatest first. Self and total are of the metric, or else time on a CPU.
void groups_sort_by(groups_t *groups, enum order order, enum metric metric);
void groups_sort(groups_t *groups, enum order order);

// The listed functions that match a pattern, the costliest first.
groups_t functions_named(const struct analysis *analysis, const char *pattern);

// The callers of a function, or its callees, each with the cost of the calls between them. The row
// NONE stands for calls from outside probed functions.
groups_t callers_of(const struct analysis *analysis, uint32_t function);
groups_t callees_of(const struct analysis *analysis, uint32_t function);

// Waiting, by the tree's node and the kernel's state, the longest first.
typedef VEC(struct wait) waits_t;
waits_t waits_of(const struct analysis *analysis);

// The source lines that the filters leave, the hottest first; none unless some has a file.
typedef VEC(struct line_sample) lines_t;
lines_t lines_of(const struct analysis *analysis);

// The time that their shares are of.
uint64_t lines_whole_ns(const struct analysis *analysis);

// Whether the filters leave a row of samples, and it has time on a CPU.
bool sample_row_is_shown(const struct analysis *analysis, const struct sample_row *row);

// The slowest calls, the longest first, with `node` in the tree.
typedef VEC(struct slow_call) slow_calls_t;
slow_calls_t slow_calls_of(const struct analysis *analysis);

// A source that gave a function no time at all counts as zero.
static inline uint64_t spread_least_ns(const struct profile *profile, const struct spread *spread) {
    return spread->sources < profile->sources.count ? 0 : spread->least_ns;
}

#endif
