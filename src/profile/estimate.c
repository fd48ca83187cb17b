// Pairing cancels a machine that speeds up or slows down; trimming ignores a run that something
// else disturbed. The interval is Tukey and McLaughlin's for a trimmed mean, on logarithms.
#include "profile/estimate.h"

#include "format/vec.h"

#include <math.h>
#include <string.h>

// The 99.5th percentile of Student's t: exact for a few degrees of freedom, then by its series.
static double critical_t(size_t freedom) {
    static const double few[] = {INFINITY, 63.657, 9.925, 5.841, 4.604, 4.032, 3.707, 3.499};
    double n = (double)freedom;
    return freedom < COUNT_OF(few) ? few[freedom]
                                   : 2.5758 + (4.9165 + (8.8348 + 12.144 / n) / n) / n;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static size_t trimmed_from_each_end(size_t count) {
    return count / 5;
}

static double mean(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

// Sorts the values too.
static double trimmed_mean(double *values, size_t count) {
    size_t cut = trimmed_from_each_end(count);
    qsort(values, count, sizeof *values, ascending);
    return mean(values + cut, count - 2 * cut);
}

double typical_value(const double *values, size_t count) {
    double *copy = memcpy(zeroed(count, sizeof *copy), values, count * sizeof *copy);
    double typical = trimmed_mean(copy, count);
    free(copy);
    return typical;
}

struct estimate estimate_change(const double *old, const double *new, size_t pairs) {
    double *logs = zeroed(pairs, sizeof *logs);
    for (size_t i = 0; i < pairs; i++)
        logs[i] = log(new[i] / old[i]);
    double centre = trimmed_mean(logs, pairs);

    size_t cut = trimmed_from_each_end(pairs), kept = pairs - 2 * cut;
    for (size_t i = 0; i < cut; i++) {
        logs[i] = logs[cut];
        logs[pairs - 1 - i] = logs[pairs - 1 - cut];
    }
    double winsorised = mean(logs, pairs), squares = 0;
    for (size_t i = 0; i < pairs; i++)
        squares += (logs[i] - winsorised) * (logs[i] - winsorised);
    double margin = critical_t(kept - 1) * sqrt(squares / (double)(kept * (kept - 1)));
    free(logs);
    return (struct estimate){exp(centre), exp(centre - margin), exp(centre + margin)};
}
