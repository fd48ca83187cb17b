#include "meters/sum.h"
#include "meters/windows.h"
#include "model/model.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static uint64_t seed = 1;

static uint64_t random_word(void) {
    seed ^= seed << 13;
    seed ^= seed >> 7;
    return seed ^= seed << 17;
}

// Spread evenly over the orders of magnitude.
static uint64_t random_of_bits(unsigned bits) {
    unsigned shift = 64 - bits + (unsigned)(random_word() % bits);
    return random_word() >> shift;
}

static void buckets_tile_the_whole_range(void **state) {
    (void)state;
    uint64_t next = 0;
    for (uint32_t index = 0; index < HISTOGRAM_BUCKETS; index++) {
        assert_int_equal(histogram_bucket_low(index), next);
        assert_int_equal(histogram_bucket(next), index);
        assert_int_equal(histogram_bucket(histogram_bucket_high(index)), index);
        next = histogram_bucket_high(index) + 1;
    }
    assert_int_equal(next, 0);
}

static int ascending(const void *first, const void *second) {
    const uint64_t *a = first, *b = second;
    return (*a > *b) - (*a < *b);
}

static void percentiles_of_merged_halves_are_within_one_percent(void **state) {
    (void)state;
    enum { COUNT = 1000 };
    uint64_t values[COUNT];
    struct histogram halves[2] = {0};
    for (size_t i = 0; i < COUNT; i++)
        histogram_add(&halves[i % 2], values[i] = random_of_bits(64));
    histogram_merge(&halves[0], &halves[1]);
    qsort(values, COUNT, sizeof *values, ascending);
    assert_int_equal(histogram_percentile(halves, 0), values[0]);
    for (size_t percent = 1; percent <= 100; percent++) {
        uint64_t wanted = values[percent * COUNT / 100 - 1];
        uint64_t found = histogram_percentile(halves, (double)percent);
        assert_true(larger(found, wanted) - smaller(found, wanted) <= wanted / 100);
    }
    assert_int_equal(halves[0].sum, UINT64_MAX);
    histogram_free(&halves[0]);
    histogram_free(&halves[1]);
}

// One tick is one nanosecond here.
struct pauses {
    struct pause_mark *log;
    uint64_t marks;
    struct pause_window windows[METER_WINDOWS];
};

static void add_pause(struct pauses *pauses, uint64_t start, uint64_t end) {
    struct pause_mark next;
    if (!pauses->log)
        pauses->log = zeroed(METER_PAUSE_LOG, sizeof *pauses->log);
    assert_true(pause_mark_after(pauses->log, pauses->marks, 0, start, end, &next));
    pause_windows_slide(pauses->windows, pauses->log, pauses->marks, next, 1);
    pauses->log[++pauses->marks % METER_PAUSE_LOG] = next;
}

enum { EDGES = 2 * 60 };

static uint64_t paused_in(const uint64_t edges[EDGES], uint64_t left, uint64_t width) {
    uint64_t paused = 0;
    for (size_t i = 0; i < EDGES; i += 2)
        paused += elapsed(larger(edges[i], left), smaller(edges[i + 1], left + width));
    return paused;
}

static uint64_t worst_by_search(const uint64_t edges[EDGES], uint64_t width) {
    uint64_t worst = 0;
    for (size_t i = 0; i < EDGES; i++)
        worst = larger(worst, larger(paused_in(edges, edges[i], width),
                                     paused_in(edges, elapsed(width, edges[i]), width)));
    return worst;
}

static void the_worst_windows_equal_a_full_search(void **state) {
    (void)state;
    for (unsigned round = 0; round < 40; round++) {
        struct pauses pauses = {0};
        uint64_t edges[EDGES], time = 0;
        for (size_t i = 0; i < EDGES; i += 2) {
            edges[i] = time += random_of_bits(20 + round % 15);
            edges[i + 1] = time += 1 + random_of_bits(14 + round % 17);
            add_pause(&pauses, edges[i], edges[i + 1]);
        }
        for (size_t i = 0; i < METER_WINDOWS; i++) {
            const struct pause_window *window = &pauses.windows[i];
            uint64_t width = meter_window_ns[i];
            assert_int_equal(window->worst_ns, worst_by_search(edges, width));
            assert_int_equal(window->worst_ns,
                             paused_in(edges, elapsed(width, window->worst_end), width));
        }
        free(pauses.log);
    }
}

static void a_window_stays_exact_until_it_outgrows_the_log(void **state) {
    (void)state;
    enum { PERIOD = 1000 };
    struct pauses pauses = {0};
    for (uint64_t i = 0; i < 3 * METER_PAUSE_LOG / 2; i++)
        add_pause(&pauses, i * PERIOD, i * PERIOD + PERIOD / 4);
    for (size_t i = 0; i < METER_WINDOWS; i++) {
        assert_int_equal(pauses.windows[i].overrun, meter_window_ns[i] / PERIOD > METER_PAUSE_LOG);
        if (!pauses.windows[i].overrun)
            assert_int_equal(pauses.windows[i].worst_ns, meter_window_ns[i] / 4);
    }
    free(pauses.log);
}

static void merging_sums_by_name(void **state) {
    (void)state;
    struct meters from = {0};
    VEC_PUSH(from.scopes, (struct scope){"outer", NONE, .calls = 1, .max_ns = 5});
    VEC_PUSH(from.scopes, (struct scope){"inner", 0, .calls = 2});
    VEC_PUSH(from.phase_runs, (struct phase_run){"outer", .parent = NONE});
    VEC_PUSH(from.phase_runs, (struct phase_run){"inner", .parent = 0});
    VEC_PUSH(from.counters, (struct counter){"n", -4});
    VEC_PUSH(from.utilization, (struct utilization){100, 30, 1});
    struct profile into = {0};
    meters_merge(&into, &from);
    from.utilization.items[0].paused_ns = 20;
    meters_merge(&into, &from);

    const struct meters *sum = &into.meters;
    assert_int_equal(sum->scopes.count, 2);
    assert_int_equal(sum->scopes.items[0].max_ns, 5);
    assert_int_equal(sum->scopes.items[1].calls, 4);
    assert_int_equal(sum->phase_runs.items[3].parent, 2);
    assert_int_equal(sum->counters.items[0].value, -8);
    assert_int_equal(sum->utilization.items[0].paused_ns, 30);
    meters_free(&from);
    profile_free(&into);
}

// One scope that was entered a thousand times, laid out as version 1 of the library would.
static void the_clocks_cost_is_taken_out(void **state) {
    (void)state;
    enum { NAME = 8, CELL = sizeof(struct meter_arena), BLOCK = CELL + sizeof(struct meter_cell) };
    struct meter_arena *arena = zeroed(1, METER_ARENA_SIZE);
    arena->version = 1;
    arena->header =
        (struct meter_header){.used = 4096, .latest_block = BLOCK, .exited = 1, .clock_cost = 20};
    memcpy(((struct meter_name *)&arena->names[NAME])->text, "spin", sizeof "spin");
    *(struct meter_cell *)((char *)arena + CELL) = (struct meter_cell){
        .key = cell_key(SPAN_SCOPE, NAME, 0), .count = 1000, .total = 50000, .most = 70};
    ((struct meter_block *)((char *)arena + BLOCK))->latest_cell = CELL;
    struct profile profile = {0};
    VEC_PUSH(profile.processes, (struct process){0});
    meters_harvest(arena, &profile, 0, (struct meter_clock){0, 100000, 1000000000});
    assert_int_equal(profile.meters.scopes.count, 1);
    assert_int_equal(profile.meters.scopes.items->total_ns, 50000 - 1000 * 20);
    assert_int_equal(profile.meters.scopes.items->max_ns, 70 - 20);
    profile_free(&profile);
    free(arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_clocks_cost_is_taken_out),
        cmocka_unit_test(buckets_tile_the_whole_range),
        cmocka_unit_test(percentiles_of_merged_halves_are_within_one_percent),
        cmocka_unit_test(the_worst_windows_equal_a_full_search),
        cmocka_unit_test(a_window_stays_exact_until_it_outgrows_the_log),
        cmocka_unit_test(merging_sums_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
