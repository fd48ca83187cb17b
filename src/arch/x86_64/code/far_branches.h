// Finds branches by their bytes alone, many times faster than decoding. Some are false: parts of
// other instructions that only look like one.
#ifndef TARE_CODE_FAR_BRANCHES_H
#define TARE_CODE_FAR_BRANCHES_H

#include "elf/image.h"

#include <string.h>

struct far_branch {
    uint32_t address, target;
    bool is_call;
};

// The next one at or after `*offset` in a segment, which it moves on.
static inline bool next_far_branch(const struct loaded *segment, uint32_t *offset,
                                   struct far_branch *branch) {
    enum { CALL_OPCODE = 0xe8, JUMP_OPCODE = 0xe9, ESCAPE = 0x0f, IF_OPCODES = 0x80, SIZE = 5 };
    const uint8_t *bytes = segment->bytes;
    for (uint32_t at = *offset ? *offset : 1; at + SIZE <= segment->span.size; at++) {
        if (!((bytes[at] == CALL_OPCODE) | (bytes[at] == JUMP_OPCODE) |
              (((bytes[at] & 0xf0) == IF_OPCODES) & (bytes[at - 1] == ESCAPE))))
            continue;
        uint32_t distance, address = segment->span.address + at;
        memcpy(&distance, bytes + at + 1, sizeof distance);
        *branch = (struct far_branch){address, address + SIZE + distance, bytes[at] == CALL_OPCODE};
        *offset = at + 1;
        return true;
    }
    return false;
}

#endif
