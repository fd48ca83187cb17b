#include "code/accesses.h"

#include <Zydis/Zydis.h>

enum { LOOK_AHEAD = 32, MOST_CALLS = 2 };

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

// The registers that hold an address, or one that has been stepped on from it.
struct trail {
    uint32_t holders;
    bool stepped;
};

// Checks of a function's type read what lies before it.
static bool reads_through(const struct operands *operands, struct trail trail) {
    for (size_t i = 0; i < operands->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &operands->items[i];
        if (is_access(operand) && (operand->mem.disp.value >= 0 || trail.stepped) &&
            (bit_of(operand->mem.base) | bit_of(operand->mem.index)) & trail.holders)
            return true;
    }
    return false;
}

static struct trail trail_after(const struct operands *operands, struct trail trail) {
    ZydisMnemonic mnemonic = operands->instruction.mnemonic;
    if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_INC) &&
        register_bit(operands->items) & trail.holders)
        return (struct trail){trail.holders, true};
    bool copies =
        mnemonic == ZYDIS_MNEMONIC_MOV && register_bit(&operands->items[1]) & trail.holders;
    for (size_t i = 0; i < operands->instruction.operand_count; i++)
        if (operands->items[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            trail.holders &= ~register_bit(&operands->items[i]);
    trail.holders |= copies ? register_bit(operands->items) : 0;
    return trail;
}

// Goes straight on at each branch, and into the module's own functions.
static bool trail_is_read(const struct code *code, const struct chunk *chunk,
                          const struct instruction *next, uint32_t holders, reader_test *reads) {
    const uint32_t first_two = bit_of(ZYDIS_REGISTER_RDI) | bit_of(ZYDIS_REGISTER_RSI);
    struct trail trail = {holders, false};
    for (int left = LOOK_AHEAD, calls = 0; trail.holders && left && next < end_of(code, chunk);
         left--) {
        const struct instruction *each = next++;
        if (is_filler(each) || each->kind == BRANCH)
            continue;
        if (each->kind == PLAIN) {
            struct operands operands;
            read_operands(code, each, &operands);
            if (reads_through(&operands, trail))
                return true;
            trail = trail_after(&operands, trail);
            continue;
        }
        if (trail.holders & first_two && reads(code, each))
            return true;
        chunk = each->reference || each->target == NONE ? NULL : chunk_at(code, each->target);
        if (!chunk || calls++ == MOST_CALLS)
            return false;
        trail.holders &= first_two | bit_of(ZYDIS_REGISTER_RDX);
        next = first_of(code, chunk);
        left = LOOK_AHEAD;
    }
    return false;
}

bool address_is_read(const struct code *code, const struct chunk *chunk,
                     const struct instruction *loader, reader_test *reads) {
    struct operands operands;
    read_operands(code, loader, &operands);
    ZydisMnemonic mnemonic = operands.instruction.mnemonic;
    return (mnemonic == ZYDIS_MNEMONIC_LEA || mnemonic == ZYDIS_MNEMONIC_MOV) &&
           trail_is_read(code, chunk, loader + 1, register_bit(operands.items), reads);
}
