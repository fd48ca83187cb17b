// How far code reaches, and how the distances in it are changed.
#ifndef TARE_PROTOCOL_DISPLACEMENTS_H
#define TARE_PROTOCOL_DISPLACEMENTS_H

#include "protocol/plan.h"

enum {
    CODE_PAGE = 4096,
    JUMP_REACH = 0x7ff00000, // also short of where AddressSanitizer's shadow begins
};

static inline void add_to_field(void *field, uint32_t amount) {
    uint32_t value;
    __builtin_memcpy(&value, field, sizeof value);
    value += amount;
    __builtin_memcpy(field, &value, sizeof value);
}

// `distance` is the module's address less that of its block.
static inline void patch_write(uint8_t *code, const struct plan_patch *patch, uint32_t distance) {
    for (uint8_t byte = 0; byte < patch->size; byte++)
        code[byte] = patch->after[byte];
    if (patch->kind != PATCH_PLAIN)
        add_to_field(code + patch->size - sizeof(uint32_t), -distance);
}

#endif
