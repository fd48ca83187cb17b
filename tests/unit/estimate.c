// The confidence interval holds the truth as often as it claims, on simulated noisy runs.
#include "profile/compare/estimate.h"

#include "dice.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { TRIALS = 4000, MOST_PAIRS = 40 };

// A few percent of jitter, and now and then a run that takes up to twice as long.
static double disturbed(double time, uint64_t *seed) {
    double jitter = (roll_below(seed, 300) + roll_below(seed, 300)) / 1e4;
    return time * (1 + jitter + (roll_below(seed, 20) ? 0 : roll_below(seed, 100) / 1e2));
}

static struct estimate trial(size_t pairs, double ratio, uint64_t *seed) {
    double old[MOST_PAIRS], new[MOST_PAIRS];
    for (size_t i = 0; i < pairs; i++) {
        double drift = 1 + (double)i / 10;
        old[i] = disturbed(drift, seed);
        new[i] = disturbed(drift * ratio, seed);
    }
    return estimate_change(old, new, pairs);
}

static void the_interval_holds_the_truth(void **state) {
    (void)state;
    const size_t sizes[] = {2, 3, 5, 10, 20, MOST_PAIRS};
    uint64_t seed = 1;
    for (size_t size = 0; size < sizeof sizes / sizeof *sizes; size++) {
        unsigned misses = 0;
        for (int i = 0; i < TRIALS; i++) {
            struct estimate change = trial(sizes[size], 1.2, &seed);
            misses += change.low > 1.2 || change.high < 1.2;
        }
        assert_in_range(misses, TRIALS / 500, TRIALS / 50);
    }
}

static void disturbed_runs_do_not_hide_a_change(void **state) {
    (void)state;
    uint64_t seed = 2;
    unsigned found = 0;
    for (int i = 0; i < TRIALS; i++)
        found += trial(20, 1.2, &seed).low > 1.05;
    assert_in_range(found, TRIALS * 98 / 100, TRIALS);
}

static void the_typical_times_are_those_of_undisturbed_pairs(void **state) {
    (void)state;
    struct estimate change =
        estimate_change((double[]){10, 90, 10, 10, 10}, (double[]){15, 15, 15, 70, 15}, 5);
    assert_float_equal(change.old, 10, 1e-6);
    assert_float_equal(change.new, 15, 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_holds_the_truth),
        cmocka_unit_test(disturbed_runs_do_not_hide_a_change),
        cmocka_unit_test(the_typical_times_are_those_of_undisturbed_pairs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
