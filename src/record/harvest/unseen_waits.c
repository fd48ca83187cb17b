#include "record/harvest/unseen_waits.h"

#include "record/harvest/node_times.h"
#include "record/sample/charges.h"

#include <sys/param.h>

// The kernel's totals are coarse, so a small surplus proves nothing.
enum { LEAST_SURPLUS = 2 * MILLISECOND, LEAST_SHARE = 10 };

static uint64_t sum_above(const uint64_t *values, size_t count, uint64_t level) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += excess(values[i], level);
    return sum;
}

// The lowest level above which the values have no more than `amount` in all.
static uint64_t level_for(const uint64_t *values, size_t count, uint64_t amount) {
    uint64_t low = 0, high = sum_above(values, count, 0);
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (sum_above(values, count, middle) > amount)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// A wait is long beside most calls, so it is taken from the nodes whose time is furthest beyond
// what their samples vouch for.
void add_unseen_waits(struct recorder *recorder, const struct watched_thread *thread,
                      const visits_t *visits, const uint32_t *placed) {
    const struct clock *clock = &recorder->clock;
    uint64_t *doubtful = zeroed(visits->count, sizeof *doubtful), seeming = 0;
    for (size_t i = 0; i < visits->count; i++) {
        const struct charge *found = charge_of_node(thread, visits->items[i].node);
        struct charge charge = found ? *found : (struct charge){0};
        uint64_t ticks =
            excess(visits->items[i].ticks, clock_to_ticks(clock, waiting_of(recorder, &charge)));
        seeming += ticks;
        doubtful[i] = excess(ticks, clock_to_ticks(clock, charge.ns[OS_RUNNING]));
    }
    uint64_t ran = clock_to_ticks(clock, thread->account.os_ns[OS_RUNNING]),
             surplus = excess(seeming, ran);
    if (surplus > MAX(clock_to_ticks(clock, LEAST_SURPLUS), ran / LEAST_SHARE)) {
        uint64_t level = level_for(doubtful, visits->count, surplus);
        for (size_t i = 0; i < visits->count; i++)
            if (placed[i] != NONE)
                recorder->profile.nodes.items[placed[i]].waiting += excess(doubtful[i], level);
    }
    free(doubtful);
}
