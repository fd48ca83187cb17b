// Relates the cycle counter to nanoseconds, and measures what reading it costs.
#ifndef TARE_RECORD_CLOCK_H
#define TARE_RECORD_CLOCK_H

#include "base/now.h"

#include <stdbool.h>
#include <stdint.h>

// Both clocks at the start of the recording, and the rate between them since.
struct clock {
    uint64_t ticks, ns;
    uint64_t ticks_per_second;
};

struct clock clock_start(void);

// Measures the rate again, over all the time since the start.
void clock_update(struct clock *clock);

uint64_t clock_to_ns(const struct clock *clock, uint64_t ticks);
uint64_t clock_to_ticks(const struct clock *clock, uint64_t ns);

// Nanoseconds from the start to a reading of the counter, which may be nonsense.
uint64_t clock_since_start(const struct clock *clock, uint64_t ticks);

// The same on the monotonic clock.
uint64_t clock_monotonic(const struct clock *clock, uint64_t ticks);

// The ticks that 256 of a stub's clock reads take.
uint64_t clock_read_cost(void);

#endif
