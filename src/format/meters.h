// What a program measured through tare.h.
#ifndef TARE_FORMAT_METERS_H
#define TARE_FORMAT_METERS_H

#include "format/vec.h"

#include <stdint.h>

struct counter {
    const char *name;
    int64_t value;
};

struct meters {
    VEC(struct counter) counters;
};

static inline void meters_free(struct meters *meters) {
    VEC_FREE(meters->counters);
}

#endif
