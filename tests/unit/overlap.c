// How much of the time in probes is given back to a function, and to which of its lines.
#include "record/harvest/overlap.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROOT, CALLER, CALLEE };

static void correct(struct charge *charges, size_t count) {
    struct node nodes[] = {[ROOT] = {.parent = NONE, .function = NONE},
                           [CALLER] = {.parent = ROOT, .function = 0, .caller = NONE},
                           [CALLEE] = {.parent = CALLER, .function = 1, .caller = NONE}};
    struct profile profile = {.nodes = {.items = nodes, .count = COUNT_OF(nodes)},
                              .functions.count = 2};
    struct overlaps overlaps = {0};
    for (size_t i = 0; i < count; i++)
        overlaps_add(&overlaps, charges[i].node, &charges[i]);
    overlaps_divide(&overlaps, &profile);
    for (size_t i = 0; i < count; i++)
        overlaps_correct(&overlaps, charges[i].node, &charges[i]);
    overlaps_free(&overlaps);
}

static void hidden_work_is_spread_over_the_lines(void **state) {
    (void)state;
    struct charge charges[] = {{CALLEE, 1, .overhead = 1000},
                               {CALLEE, 2, .ns[OS_RUNNING] = 300},
                               {CALLEE, 3, .ns[OS_RUNNING] = 100}};
    correct(charges, COUNT_OF(charges));
    assert_int_equal(charges[0].overhead, 600);
    assert_int_equal(charges[0].ns[OS_RUNNING], 0);
    assert_int_equal(charges[1].ns[OS_RUNNING], 600);
    assert_int_equal(charges[2].ns[OS_RUNNING], 200);
}

static void a_short_function_hides_its_callers_work_too(void **state) {
    (void)state;
    struct charge charges[] = {{CALLEE, 1, .overhead = 1000},
                               {CALLEE, 2, .ns[OS_RUNNING] = 100},
                               {CALLER, 3, .ns[OS_RUNNING] = 1500}};
    correct(charges, COUNT_OF(charges));
    assert_int_equal(charges[1].ns[OS_RUNNING], 200);
    assert_int_equal(charges[2].ns[OS_RUNNING], 1800);
}

static void a_function_that_was_never_seen_has_it_at_its_entry(void **state) {
    (void)state;
    struct charge probe = {CALLEE, 1, .overhead = 1000};
    correct(&probe, 1);
    assert_int_equal(probe.ns[OS_RUNNING], 400);
}

static void the_runtime_hides_nothing(void **state) {
    (void)state;
    struct charge charges[] = {{CALLEE, .overhead = 1000}, {CALLEE, 2, .ns[OS_RUNNING] = 300}};
    correct(charges, COUNT_OF(charges));
    assert_int_equal(charges[0].overhead, 1000);
    assert_int_equal(charges[1].ns[OS_RUNNING], 300);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hidden_work_is_spread_over_the_lines),
        cmocka_unit_test(a_short_function_hides_its_callers_work_too),
        cmocka_unit_test(a_function_that_was_never_seen_has_it_at_its_entry),
        cmocka_unit_test(the_runtime_hides_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
