// Which of a function's other names belong to other functions that were folded into it.
#ifndef TARE_VIEW_FOLDED_NAMES_H
#define TARE_VIEW_FOLDED_NAMES_H

#include "names/names.h"

#include <fnmatch.h>

// Joined by \n, or NULL. glibc folds nothing: it gives a function several names on purpose.
static inline const char *folded_names(const struct profile *profile, uint32_t function) {
    const struct function *row = &profile->functions.items[function];
    return row->aliases && fnmatch("lib@(c|m|pthread)@(.so.*|-2.*.so)",
                                   module_name(profile, row->module), FNM_EXTMATCH) != 0
               ? row->aliases
               : NULL;
}

#endif
