// Where a thread's time is booked, given what /proc says at each look.
#include "record/sample/time_account.h"

#include "tiny_module.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { NAPPING = 1, WORKING };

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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_keeps_its_end),
        cmocka_unit_test(a_wait_shares_its_end_with_later_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
