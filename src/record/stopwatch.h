// Sums the periods for which recording has been on.
#ifndef TARE_RECORD_STOPWATCH_H
#define TARE_RECORD_STOPWATCH_H

#include "base/arithmetic.h"

#include <stdbool.h>
#include <stdint.h>

struct stopwatch {
    bool running;
    uint64_t set_ns;     // when it was last started, stopped or reset
    uint64_t earlier_ns; // its reading then
};

static inline uint64_t stopwatch_read(const struct stopwatch *watch, uint64_t now) {
    return watch->earlier_ns + (watch->running ? excess(now, watch->set_ns) : 0);
}

static inline void stopwatch_set(struct stopwatch *watch, bool running, uint64_t now) {
    *watch = (struct stopwatch){running, now, stopwatch_read(watch, now)};
}

static inline void stopwatch_reset(struct stopwatch *watch, uint64_t now) {
    *watch = (struct stopwatch){watch->running, now, 0};
}

#endif
