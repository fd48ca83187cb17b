// Turns an ELF file into a plan for probing it.
#ifndef TARE_PLAN_PLANNER_H
#define TARE_PLAN_PLANNER_H

#include "format/plan.h"

#include <stdbool.h>
#include <stddef.h>

struct globs {
    const char *const *items;
    size_t count;
};

enum plan_scope {
    SCOPE_ALL,
    SCOPE_ENTRIES, // of the C runtime: only what programs call
    SCOPE_HOOKS,   // only what the runtime itself must see
};

struct plan_options {
    enum plan_scope scope;
    bool ticks, boot;
    bool whole_runtime; // the C runtime may have a probe in every function
    struct globs excluded, timed, ready;
};

// Always returns a plan, for free(). Where the file cannot be probed, it holds the refusal.
struct plan *plan_make(int file, const char *path, const struct plan_options *options);

// A plan's text, or NULL.
const char *plan_text(const struct plan *plan, uint32_t text);

// Whether a glob matches the symbol, as it is or demangled, with or without its parameters.
bool globs_match_symbol(struct globs globs, const char *symbol);

#endif
