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
    struct patterns hidden;    // functions or modules whose own figures go to their callers
    bool inlined;              // inlined functions are functions of their own
    bool has_range;
    uint64_t from_ns, to_ns; // UINT64_MAX for the end of the recording
};

// As on a command line, and to be freed. NULL where it lets everything through.
char *filter_description(const struct filter *filter);

// Cuts the profile to the range, expands inlined functions, and removes the processes and threads
// that are not chosen; analysis_build does the rest. Fails, with the nearest names, where a pattern
// matches nothing.
bool filter_apply(struct profile *profile, const struct filter *filter, struct error *error);

// Removes the other threads, and the processes that are left without any.
void keep_threads(struct profile *profile, const bool *chosen);

bool patterns_match_module(struct patterns patterns, const struct module *module);

bool function_matches(const struct profile *profile, uint32_t function, const char *pattern);

// For each function, whether it or its module matches; to be freed. No pattern matches none.
bool *functions_hidden(const struct profile *profile, struct patterns patterns);

// For each function, whether it matches; to be freed.
bool *functions_matching(const struct profile *profile, struct patterns patterns);

// Fails, with the nearest names, unless some function matches. `option` is as in "--focus".
bool check_function_pattern(const struct profile *profile, const char *option, const char *pattern,
                            struct error *error);

// The same where an inlined function may match too.
bool check_code_pattern(const struct profile *profile, const char *option, const char *pattern,
                        struct error *error);

#endif
