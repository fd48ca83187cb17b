#include "runtime/machine.h"

#include "runtime/runtime.h"

#include <sys/ucontext.h>

enum { BND_PREFIX = 0xf2, JMP_SHORT = 0xeb, JMP_NEAR = 0xe9, CALL_NEAR = 0xe8, CALL_SIZE = 5 };
enum { JMP_NEAR_SIZE = 5 };
enum { INDIRECT = 0xff, INDIRECT_CALL = 2, DIRECT_MODE = 3, WITH_SIB = 4, NO_BASE = 5 };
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

uintptr_t probe_after_lookup(const struct saved *saved) {
    return jump_destination(saved->stub) ? jump_destination(saved->stub + JMP_NEAR_SIZE) : 0;
}

// The bytes of an operand that begins with this ModRM byte.
static size_t operand_size(const uint8_t *operand) {
    static const size_t displacements[] = {0, 1, 4, 0};
    unsigned mode = *operand >> 6;
    bool indexed = mode != DIRECT_MODE && (*operand & 7) == WITH_SIB;
    bool absolute = !mode && (operand[indexed] & 7) == NO_BASE;
    return 1U + indexed + (absolute ? sizeof(int32_t) : displacements[mode]);
}

bool follows_call(uintptr_t address) {
    const uint8_t *end = (const uint8_t *)address;
    for (const uint8_t *start = end - LONGEST_CALL; start + 1 < end; start++)
        if (*start == INDIRECT && (start[1] >> 3 & 7) == INDIRECT_CALL &&
            start + 1 + operand_size(start + 1) == end)
            return true;
    return end[-CALL_SIZE] == CALL_NEAR;
}

uintptr_t direct_callee(uintptr_t address) {
    const uint8_t *end = (const uint8_t *)address;
    return end[-CALL_SIZE] == CALL_NEAR ? relative(end - sizeof(int32_t)) : 0;
}

struct machine_frame frame_before_signal(uintptr_t sp) {
    const greg_t *registers = ((const ucontext_t *)sp)->uc_mcontext.gregs;
    return (struct machine_frame){(uintptr_t)registers[REG_RIP], (uintptr_t)registers[REG_RSP],
                                  (uintptr_t)registers[REG_RBP]};
}
