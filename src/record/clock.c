#include "record/clock.h"

#include "base/arithmetic.h"
#include "base/ticks.h"

#include <time.h>

// Of several tries, the one that was least disturbed.
static struct clock read_both(void) {
    struct clock best = {0};
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < 4; i++) {
        uint64_t before = ticks_now(), ns = now_ns(), took = ticks_now() - before;
        if (took <= least) {
            least = took;
            best = (struct clock){before + took / 2, ns, SECOND};
        }
    }
    return best;
}

struct clock clock_start(void) {
    return read_both();
}

void clock_update(struct clock *clock) {
    enum { LEAST_SPAN = 100 * MICROSECOND };
    struct clock now;
    do
        now = read_both();
    while (now.ns - clock->ns < LEAST_SPAN);
    if (now.ticks > clock->ticks)
        clock->ticks_per_second = scale(now.ticks - clock->ticks, SECOND, now.ns - clock->ns) | 1;
}

uint64_t clock_to_ns(const struct clock *clock, uint64_t ticks) {
    return scale(ticks, SECOND, clock->ticks_per_second);
}

uint64_t clock_to_ticks(const struct clock *clock, uint64_t ns) {
    return scale(ns, clock->ticks_per_second, SECOND);
}

uint64_t clock_since_start(const struct clock *clock, uint64_t ticks) {
    uint64_t now = ticks_now();
    ticks = ticks < now ? ticks : now;
    return ticks > clock->ticks ? clock_to_ns(clock, ticks - clock->ticks) : 0;
}

uint64_t clock_monotonic(const struct clock *clock, uint64_t ticks) {
    return clock->ns + clock_since_start(clock, ticks);
}

uint64_t clock_read_cost(void) {
    enum { READS = 256, TRIES = 16 };
    uint64_t least = UINT64_MAX;
    for (int try = 0; try < TRIES; try++) {
        uint64_t start = ticks_now(), last = start;
        for (int i = 0; i < READS; i++)
            last = ticks_now();
        if (last - start < least)
            least = last - start;
    }
    return least;
}
