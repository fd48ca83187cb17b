// What the processor says of its cycle counter.
#ifndef TARE_RECORD_COUNTER_H
#define TARE_RECORD_COUNTER_H

#include <cpuid.h>
#include <stdbool.h>

// Whether it keeps one rate, whatever the CPU's speed.
static inline bool counter_is_invariant(void) {
    enum { INVARIANT_TSC = 1 << 8 };
    const unsigned power_management = 0x80000007;
    unsigned unused, features = 0;
    __get_cpuid(power_management, &unused, &unused, &unused, &features);
    return features & INVARIANT_TSC;
}

#endif
