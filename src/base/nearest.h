// Finds the name that a user probably meant: offer each candidate, then read `name`.
#ifndef TARE_BASE_NEAREST_H
#define TARE_BASE_NEAREST_H

#include <stddef.h>

struct nearest {
    const char *typed;
    const char *name; // the best so far, or NULL while none is close
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *candidate);

#endif
