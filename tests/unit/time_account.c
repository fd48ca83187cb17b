// Where a thread's time is booked, given what /proc says at each look.
#include "record/sample/charges.h"

#include "tiny_module.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { NAPPING = 1, WORKING, READING };

static struct recorder recorder = {.on = true, .settings.ticks = true};

struct look {
    uint64_t at_ms;
    uint32_t node;
    char state;
    unsigned long run_ms, turns;
};

static void take(struct watched_thread *thread, struct look look) {
    thread->task.stat = file_of(NULL, 0);
    thread->task.schedstat = file_of(NULL, 0);
    dprintf(thread->task.stat, "1 (thread) %c", look.state);
    dprintf(thread->task.schedstat, "%lu 0 %lu", look.run_ms * MILLISECOND, look.turns);
    thread->seen_at.node = look.node;
    account_sample(&recorder, thread, look.at_ms * MILLISECOND);
    task_close(&thread->task);
}

// The milliseconds of waiting that a nap gets, when it is seen for 40 and is over within 60.
static uint64_t nap_ms(unsigned long turns_since) {
    struct watched_thread thread = {.by_position = true};
    take(&thread, (struct look){1, NAPPING, 'S', 1, 1});
    take(&thread, (struct look){41, NAPPING, 'S', 1, 1});
    take(&thread, (struct look){63, WORKING, 'R', 3, 1 + turns_since});
    uint32_t charge = map_get(&thread.account.charge_of, NAPPING, 0);
    uint64_t ns = thread.account.charges.items[charge].ns[OS_OTHER];
    account_clear(&thread.account);
    return ns / MILLISECOND;
}

static void a_wait_keeps_its_end(void **state) {
    (void)state;
    assert_int_equal(nap_ms(1), 60);
}

static void a_wait_shares_its_end_with_later_ones(void **state) {
    (void)state;
    assert_int_equal(nap_ms(5), 50);
}

static uint64_t running_ms(struct watched_thread *thread, uint32_t node) {
    return charge_for(&thread->account, (struct position){.node = node})->ns[OS_RUNNING] /
           MILLISECOND;
}

// It ran for 200 ms, 40 of them in the kernel, and three hits in four were in a system call.
static struct watched_thread divided(enum kernel_view view) {
    struct watched_thread thread = {.account = {.view = view,
                                                .kernel.node = READING,
                                                .owed_cpu = 200L * MILLISECOND,
                                                .owed_system = 40L * MILLISECOND}};
    for (int i = 0; i < 100; i++)
        if (view != KERNEL_HIDDEN || i % 4 == 0)
            account_hit(
                &thread.account,
                (struct hit){
                    {.node = i % 4 ? READING : WORKING}, 0, 2UL * MILLISECOND, i % 4, false});
    charge_hits(&recorder, &thread, true);
    return thread;
}

static void biased_hits_in_calls_get_only_the_system_time(void **state) {
    (void)state;
    struct watched_thread thread = divided(KERNEL_BIASED);
    assert_in_range(running_ms(&thread, READING), 40, 45);
    assert_in_range(running_ms(&thread, WORKING), 155, 160);
    account_clear(&thread.account);
}

static void exact_hits_are_believed(void **state) {
    (void)state;
    struct watched_thread thread = divided(KERNEL_SEEN);
    assert_int_equal(running_ms(&thread, READING), 150);
    account_clear(&thread.account);
}

static void lost_hits_are_neither_the_kernels_nor_the_programs(void **state) {
    (void)state;
    struct watched_thread thread = divided(KERNEL_HIDDEN);
    assert_in_range(running_ms(&thread, READING), 40, 45);
    assert_in_range(running_ms(&thread, WORKING), 50, 61);
    assert_in_range(thread.account.unobserved_ns / MILLISECOND, 94, 110);
    account_clear(&thread.account);
}

static void a_day_fits_in_a_timeline(void **state) {
    (void)state;
    enum { SAMPLES = 864000, PATHS = 500, APART = 100 * MILLISECOND };
    struct timeline timeline = {0};
    for (uint64_t i = 0; i < SAMPLES; i++)
        timeline_add(&timeline, (struct slice){i * i % PATHS, i * APART, i * APART + 1, 1, 1, 0});
    uint64_t samples = 0;
    VEC_EACH (slice, timeline.slices) {
        samples += slice->samples;
        assert_true(slice->end_ns - slice->start_ns < (uint64_t)SAMPLES * APART / 16);
    }
    assert_int_equal(samples, SAMPLES);
    assert_in_range(timeline.slices.count, 1000, 40000);
    timeline_clear(&timeline);
}

static void add_hits(struct time_account *account, int count, uint32_t node, bool in_kernel) {
    while (count--)
        account_hit(account, (struct hit){{.node = node}, 0, MILLISECOND, in_kernel, in_kernel});
}

// It is found in the call that it waits in far more often than it works there.
static void a_call_that_blocks_gets_what_the_others_leave(void **state) {
    (void)state;
    struct watched_thread thread = {.account = {.view = KERNEL_BIASED,
                                                .owed_cpu = 100L * MILLISECOND,
                                                .owed_system = 55L * MILLISECOND}};
    struct time_account *account = &thread.account;
    charge(&recorder, &thread, (struct position){.node = NAPPING}, OS_IO, SECOND, MILLISECOND);
    add_hits(account, 10, WORKING, false);
    add_hits(account, 10, READING, true);
    add_hits(account, 80, NAPPING, true);
    charge_hits(&recorder, &thread, true);
    const uint64_t expected_ms[] = {[WORKING] = 40, [READING] = 40, [NAPPING] = 20};
    VEC_EACH (each, account->charges)
        assert_int_equal(each->ns[OS_RUNNING], expected_ms[each->node] * MILLISECOND);
    account_clear(account);
}

// The thread ran for 100 ms, 40 of them in the kernel, and ticks found `ticked_ms` of that.
static int64_t waking_ms(uint64_t ticked_ms, uint64_t turns, uint64_t queued_ms) {
    struct tick_check now = {{100UL * MILLISECOND, queued_ms * MILLISECOND, turns},
                             40UL * MILLISECOND,
                             100UL * MILLISECOND,
                             ticked_ms * MILLISECOND};
    return waking_in_user_time(&(struct tick_check){0}, &now) / MILLISECOND;
}

static void time_that_no_tick_saw_is_not_user_time(void **state) {
    (void)state;
    assert_int_equal(waking_ms(70, 2000, 1), 18);
    assert_int_equal(waking_ms(70, 2000, 90), 6);
    assert_int_equal(waking_ms(110, 2000, 1), -6);
}

static void ticks_correct_no_thread_that_is_seldom_woken(void **state) {
    (void)state;
    assert_int_equal(waking_ms(70, 10, 1), 0);
    assert_int_equal(waking_ms(0, 2000, 1), 0); // its process has gone
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_that_blocks_gets_what_the_others_leave),
        cmocka_unit_test(a_wait_keeps_its_end),
        cmocka_unit_test(a_wait_shares_its_end_with_later_ones),
        cmocka_unit_test(biased_hits_in_calls_get_only_the_system_time),
        cmocka_unit_test(exact_hits_are_believed),
        cmocka_unit_test(lost_hits_are_neither_the_kernels_nor_the_programs),
        cmocka_unit_test(time_that_no_tick_saw_is_not_user_time),
        cmocka_unit_test(ticks_correct_no_thread_that_is_seldom_woken),
        cmocka_unit_test(a_day_fits_in_a_timeline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
