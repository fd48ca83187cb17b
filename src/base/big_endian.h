// Unaligned integers of up to eight bytes, the most significant first.
#ifndef TARE_BASE_BIG_ENDIAN_H
#define TARE_BASE_BIG_ENDIAN_H

#include <stdint.h>
#include <stdio.h>

static inline uint64_t big_endian_get(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    for (size_t at = 0; at < size; at++)
        value = value << 8 | bytes[at];
    return value;
}

static inline void big_endian_put(FILE *out, uint64_t value, size_t size) {
    while (size--)
        putc((uint8_t)(value >> 8 * size), out);
}

#endif
