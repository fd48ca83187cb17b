#include "code/accesses.h"

#include <Zydis/Zydis.h>

enum { LOOK_AHEAD = 12 };

struct operands {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand items[ZYDIS_MAX_OPERAND_COUNT];
};

// It has been decoded once, so this cannot fail.
static void read_operands(const struct code *code, const struct instruction *instruction,
                          struct operands *operands) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderDecodeFull(&decoder,
                           image_bytes(&code->image, instruction->address, instruction->length),
                           instruction->length, &operands->instruction, operands->items);
}

static bool is_access(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN;
}

bool may_fault(const struct code *code, const struct instruction *instruction) {
    if (is_filler(instruction) || instruction->kind == RETURN)
        return false;
    struct operands operands;
    read_operands(code, instruction, &operands);
    for (size_t i = 0; i < operands.instruction.operand_count; i++)
        if (is_access(&operands.items[i]) && operands.instruction.mnemonic != ZYDIS_MNEMONIC_POP)
            return true;
    return false;
}

// 0 for any but a general register.
static uint32_t bit_of(ZydisRegister part) {
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
               ? 1U << (whole - ZYDIS_REGISTER_RAX)
               : 0;
}

static uint32_t register_bit(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? bit_of(operand->reg.value) : 0;
}

// Checks of a function's type read what lies before it.
static bool reads_through(const struct operands *operands, uint32_t holders) {
    for (size_t i = 0; i < operands->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &operands->items[i];
        if (is_access(operand) && operand->mem.disp.value >= 0 &&
            (bit_of(operand->mem.base) | bit_of(operand->mem.index)) & holders)
            return true;
    }
    return false;
}

static uint32_t holders_after(const struct operands *operands, uint32_t holders) {
    bool copies = operands->instruction.mnemonic == ZYDIS_MNEMONIC_MOV &&
                  register_bit(&operands->items[1]) & holders;
    for (size_t i = 0; i < operands->instruction.operand_count; i++)
        if (operands->items[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            holders &= ~register_bit(&operands->items[i]);
    return copies ? holders | register_bit(operands->items) : holders;
}

struct address_use follow_address(const struct code *code, const struct chunk *chunk,
                                  const struct instruction *loader) {
    struct operands operands;
    read_operands(code, loader, &operands);
    ZydisMnemonic mnemonic = operands.instruction.mnemonic;
    uint32_t holders = mnemonic == ZYDIS_MNEMONIC_LEA || mnemonic == ZYDIS_MNEMONIC_MOV
                           ? register_bit(operands.items)
                           : 0;
    for (const struct instruction *next = loader + 1;
         holders && next < end_of(code, chunk) && next <= loader + LOOK_AHEAD; next++) {
        if (is_filler(next))
            continue;
        if (next->kind != PLAIN) {
            bool passed = holders & (bit_of(ZYDIS_REGISTER_RDI) | bit_of(ZYDIS_REGISTER_RSI));
            return (struct address_use){.call = passed ? next : NULL};
        }
        read_operands(code, next, &operands);
        if (reads_through(&operands, holders))
            return (struct address_use){.is_read = true};
        holders = holders_after(&operands, holders);
    }
    return (struct address_use){0};
}
