// How much one command's run time differs from another's, and how sure that is.
#ifndef TARE_PROFILE_COMPARE_ESTIMATE_H
#define TARE_PROFILE_COMPARE_ESTIMATE_H

#include <stddef.h>

enum { CONFIDENCE_PERCENT = 99 };

// Ratios of new to old: 1.2 is a fifth slower.
struct estimate {
    double ratio, low, high;
    double old, new; // typical times, from the same pairs as the ratio
};

// From two or more pairs of runs, each pair made back to back. Times must be positive.
struct estimate estimate_change(const double *old, const double *new, size_t count);

#endif
