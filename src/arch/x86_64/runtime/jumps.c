#include "runtime/machine.h"

#include "runtime/runtime.h"

enum { BND_PREFIX = 0xf2, JMP_SHORT = 0xeb, JMP_NEAR = 0xe9 };
static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa}, jmp_through_slot[] = {0xff, 0x25};

static uintptr_t relative(const uint8_t *field) {
    int32_t distance;
    memcpy(&distance, field, sizeof distance);
    return (uintptr_t)(field + sizeof distance + distance);
}

uintptr_t jump_destination(uintptr_t address) {
    const uint8_t *code = (const uint8_t *)address;
    if (memcmp(code, endbr64, sizeof endbr64) == 0)
        code += sizeof endbr64;
    if (*code == BND_PREFIX)
        code++;
    if (*code == JMP_SHORT)
        return (uintptr_t)(code + 2 + (int8_t)code[1]);
    if (*code == JMP_NEAR)
        return relative(code + 1);
    if (memcmp(code, jmp_through_slot, sizeof jmp_through_slot) == 0)
        return *(const uintptr_t *)relative(code + sizeof jmp_through_slot);
    return 0;
}
