// Turns an ELF file into a plan for probing it.
#ifndef TARE_PLAN_PLANNER_H
#define TARE_PLAN_PLANNER_H

#include "code/analysis.h"
#include "code/options.h"
#include "protocol/plan.h"

#include <stdbool.h>
#include <stddef.h>

// Always returns a plan, for free(). Where the file cannot be probed, it holds the refusal.
struct plan *plan_make(int file, const char *path, const struct plan_options *options,
                       analyser *analyse);

// A plan's text, or NULL.
const char *plan_text(const struct plan *plan, uint32_t text);

#endif
