// An instruction as an assembler would write it.
#ifndef TARE_PROFILE_SOURCE_INSTRUCTION_TEXT_H
#define TARE_PROFILE_SOURCE_INSTRUCTION_TEXT_H

#include <stddef.h>
#include <stdint.h>

struct instruction_text {
    char text[160];
    uint32_t length;
    uint64_t target; // of a direct call or jump, or 0
};

// Bytes that are no instruction come out one at a time.
struct instruction_text instruction_text(const uint8_t *bytes, size_t available, uint64_t address);

#endif
