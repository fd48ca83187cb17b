// The filters that every command shares. An empty list lets everything through.
#ifndef TARE_PROFILE_FILTER_H
#define TARE_PROFILE_FILTER_H

#include "base/error.h"
#include "model/model.h"

// Names or shell patterns, of which any one may match.
struct patterns {
    const char *const *items;
    size_t count;
};

struct filter {
    struct patterns processes; // by name or pid
    struct patterns threads;   // by type, id or tid
    struct patterns modules;   // other modules' functions are hidden, and still count in totals
    struct patterns focus;     // only these functions and what they call
};

// Removes the processes and threads that are not chosen; analysis_build does the rest. Fails, with
// the nearest names, where a pattern matches nothing.
bool filter_apply(struct profile *profile, const struct filter *filter, struct error *error);

// Removes the other threads, and the processes that are left without any.
void keep_threads(struct profile *profile, const bool *chosen);

bool patterns_match_module(struct patterns patterns, const struct module *module);

// For each function, whether it matches; to be freed.
bool *functions_matching(const struct profile *profile, struct patterns patterns);

// Fails, with the nearest names, unless some function matches. `option` is as in "--focus".
bool check_function_pattern(const struct profile *profile, const char *option, const char *pattern,
                            struct error *error);

#endif
