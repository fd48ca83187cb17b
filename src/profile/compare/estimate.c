// Pairing cancels a machine that speeds up or slows down; trimming ignores a run that something
// else disturbed. The interval is Tukey and McLaughlin's for a trimmed mean, on logarithms.
#include "profile/compare/estimate.h"

#include "base/vec.h"

#include <math.h>

// The 99.5th percentile of Student's t: exact for a few degrees of freedom, then by its series.
static double critical_t(size_t freedom) {
    static const double few[] = {INFINITY, 63.657, 9.925, 5.841, 4.604, 4.032, 3.707, 3.499};
    double n = (double)freedom;
    return freedom < COUNT_OF(few) ? few[freedom]
                                   : 2.5758 + (4.9165 + (8.8348 + 12.144 / n) / n) / n;
}

// Both are logarithms.
struct pair {
    double old, change;
};

static int by_change(const void *left, const void *right) {
    const struct pair *a = left, *b = right;
    return (a->change > b->change) - (a->change < b->change);
}

static struct pair mean(const struct pair *pairs, size_t count) {
    struct pair sum = {0};
    for (size_t i = 0; i < count; i++) {
        sum.old += pairs[i].old;
        sum.change += pairs[i].change;
    }
    return (struct pair){sum.old / (double)count, sum.change / (double)count};
}

struct estimate estimate_change(const double *old, const double *new, size_t count) {
    struct pair *pairs = zeroed(count, sizeof *pairs);
    for (size_t i = 0; i < count; i++)
        pairs[i] = (struct pair){log(old[i]), log(new[i] / old[i])};
    qsort(pairs, count, sizeof *pairs, by_change);
    size_t cut = count / 5, kept = count - 2 * cut;
    struct pair centre = mean(pairs + cut, kept);

    for (size_t i = 0; i < cut; i++) {
        pairs[i] = pairs[cut];
        pairs[count - 1 - i] = pairs[count - 1 - cut];
    }
    double winsorised = mean(pairs, count).change, squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += pow(pairs[i].change - winsorised, 2);
    double margin = critical_t(kept - 1) * sqrt(squares / (double)(kept * (kept - 1)));
    free(pairs);
    return (struct estimate){.ratio = exp(centre.change),
                             .low = exp(centre.change - margin),
                             .high = exp(centre.change + margin),
                             .old = exp(centre.old),
                             .new = exp(centre.old + centre.change)};
}
