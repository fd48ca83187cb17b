// Says by name which functions --heap and --locks intercept.
#ifndef TARE_PLAN_INTERCEPTS_H
#define TARE_PLAN_INTERCEPTS_H

#include "code/options.h"

#include <stdint.h>

// An intercept_kind, or 0. `aliases` are the function's other symbols, joined by \n. Either may be
// NULL.
uint32_t intercept_kind(const char *symbol, const char *aliases, const struct plan_options *options,
                        bool is_libc);

#endif
