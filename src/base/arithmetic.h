// Unsigned arithmetic that neither wraps nor overflows on the way.
#ifndef TARE_BASE_ARITHMETIC_H
#define TARE_BASE_ARITHMETIC_H

#include <stdint.h>

static inline uint64_t excess(uint64_t value, uint64_t over) {
    return value > over ? value - over : 0;
}

// Rounded to the nearest, and 0 where the divisor is.
static inline uint64_t scale(uint64_t value, uint64_t multiplier, uint64_t divisor) {
    return divisor ? (uint64_t)(((__uint128_t)value * multiplier + divisor / 2) / divisor) : 0;
}

#endif
