// Seeded random numbers, so that a property test fails the same way every time.
#ifndef TARE_TESTS_DICE_H
#define TARE_TESTS_DICE_H

#include <stdint.h>

// SplitMix64.
static inline uint64_t roll(uint64_t *seed) {
    uint64_t value = *seed += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

static inline uint32_t roll_below(uint64_t *seed, uint64_t limit) {
    return (uint32_t)(roll(seed) % limit);
}

#endif
