#include "library/clock.h"

#include "meters/layout.h"

#include <time.h>

enum { TRIES = 5 }; // of which the quickest is unlikely to have been interrupted

struct instant {
    uint64_t ticks, ns;
};

static struct instant origin;
static uint64_t measured_length, measured_rate;

static struct instant instant_now(void) {
    struct instant best = {0};
    uint64_t quickest = UINT64_MAX;
    for (int try = 0; try < TRIES; try++) {
        struct timespec time;
        uint64_t before = ticks_now();
        clock_gettime(CLOCK_MONOTONIC, &time);
        uint64_t took = ticks_now() - before;
        if (took < quickest) {
            quickest = took;
            best.ticks = before + took / 2;
            best.ns = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
        }
    }
    return best;
}

static uint64_t reading_cost(void) {
    enum { READINGS = 64 };
    uint64_t quickest = UINT64_MAX;
    for (int try = 0; try < TRIES; try++) {
        uint64_t first = ticks_now(), last = first;
        for (int i = 0; i < READINGS; i++)
            last = ticks_now();
        quickest = smaller(quickest, last - first);
    }
    return quickest / READINGS;
}

uint64_t clock_begin(void) {
    origin = instant_now();
    measured_length = 0;
    return reading_cost();
}

struct meter_clock clock_read(void) {
    struct instant now = instant_now();
    double seconds = (double)larger(now.ns - origin.ns, 1) / 1e9;
    uint64_t rate = (uint64_t)((double)(now.ticks - origin.ticks) / seconds);
    return (struct meter_clock){origin.ticks, ticks_now(), larger(rate, 1)};
}

double clock_ticks_per_ns(void) {
    if ((ticks_now() - origin.ticks) / 2 > LOAD(measured_length)) {
        struct meter_clock clock = clock_read();
        STORE(measured_rate, clock.ticks_per_second);
        STORE(measured_length, clock.now - clock.origin);
    }
    return (double)LOAD(measured_rate) * 1e-9;
}
