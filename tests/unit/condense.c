// A large profile is written compactly, and condensing it changes no function's figures.
#include "model/condense.h"
#include "dice.h"
#include "model/writer.h"
#include "profile/analysis.h"
#include "profile/reader.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { NODES = 120000, THREADS = 3, FUNCTIONS = 12 };

static void add_node(struct profile *profile, uint64_t *seed) {
    uint32_t count = (uint32_t)profile->nodes.count;
    bool timed = !roll_below(seed, 100);
    struct node node = {.parent = roll_below(seed, count / 4 + THREADS - 1),
                        .function = roll_below(seed, FUNCTIONS),
                        .caller = roll_below(seed, 3) ? NONE : roll_below(seed, FUNCTIONS),
                        .calls = 1 + (roll(seed) >> (30 + roll_below(seed, 34))),
                        .self = timed ? 1000 + roll_below(seed, 1000) : 0,
                        .overhead = timed ? roll_below(seed, 1200) : 0,
                        .samples = timed};
    VEC_PUSH(profile->nodes, node);
    if (!roll_below(seed, 500))
        profile_add_figure(profile, count, METRIC_ALLOCATED, roll_below(seed, 1000));
}

static void fill(struct profile *profile) {
    uint64_t seed = 1;
    *profile = (struct profile){.ticks_per_second = 1000000000};
    VEC_PUSH(profile->modules, (struct module){.path = profile_text(profile, "program")});
    VEC_PUSH(profile->processes, (struct process){.pid = 1});
    for (uint32_t i = 0; i < FUNCTIONS; i++)
        VEC_PUSH(profile->functions, (struct function){.address = i});
    for (uint32_t i = 0; i < THREADS; i++) {
        VEC_PUSH(profile->nodes, (struct node){.parent = NONE, .function = NONE, .caller = NONE});
        VEC_PUSH(profile->threads, (struct thread){.root = i});
    }
    while (profile->nodes.count < NODES)
        add_node(profile, &seed);
}

static void a_large_tree_is_read_back_from_few_bytes(void **state) {
    (void)state;
    struct profile written, read;
    struct error error;
    fill(&written);
    bytes_t bytes = profile_encode(&written);
    assert_in_range(bytes.count, 0, 11 * NODES);
    assert_true(profile_decode(&read, bytes.items, bytes.count, "file", &error));
    assert_int_equal(read.nodes.count, NODES);
    assert_memory_equal(read.nodes.items, written.nodes.items, NODES * sizeof(struct node));
    VEC_FREE(bytes);
    profile_free(&read);
    profile_free(&written);
}

static void sum_calls_by_thread(const struct analysis *analysis, uint64_t *calls) {
    for (size_t i = 0; i < analysis->profile->nodes.count; i++)
        calls[analysis->parts[i].thread] += analysis->parts[i].calls;
}

static void condensing_keeps_the_figures(void **state) {
    (void)state;
    struct profile whole, condensed;
    struct analysis before, after;
    fill(&whole);
    fill(&condensed);
    profile_condense(&condensed);
    assert_in_range(condensed.nodes.count, 0, NODES / 10);
    analysis_build(&before, &whole, NULL);
    analysis_build(&after, &condensed, NULL);
    for (size_t i = 0; i < FUNCTIONS; i++) {
        const struct cost *old = &before.functions[i].cost, *new = &after.functions[i].cost;
        assert_memory_equal(old->self, new->self, sizeof old->self);
        assert_int_equal(old->total_ns, new->total_ns);
        assert_int_equal(old->total[METRIC_ALLOCATED], new->total[METRIC_ALLOCATED]);
    }
    uint64_t calls[2][THREADS] = {0};
    sum_calls_by_thread(&before, calls[0]);
    sum_calls_by_thread(&after, calls[1]);
    assert_memory_equal(calls[0], calls[1], sizeof *calls);
    analysis_free(&before);
    analysis_free(&after);
    profile_free(&whole);
    profile_free(&condensed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_tree_is_read_back_from_few_bytes),
        cmocka_unit_test(condensing_keeps_the_figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
