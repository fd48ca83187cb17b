#include "unwind/lookahead.h"

#include "unwind/machine.h"

#include <Zydis/Zydis.h>

enum { WORD = 8, MOST_INSTRUCTIONS = 1000, MOST_BRANCHES = 32, LARGEST_FRAME = 1 << 24 };

// One way on through the code. Distances count from the stack pointer at the start.
struct way {
    uint32_t address;
    int64_t height;
    int64_t saved_frame_pointer; // where it was restored from, or -1
    bool sets_frame_pointer;     // so a later use of it says nothing of the start
};

enum outcome { GOES_ON, BRANCHES, DEAD_END, RETURNS, USES_FRAME_POINTER };

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const struct image *image, uint32_t address, struct decoded *decoded) {
    const struct loaded *segment = image_segment(image, address);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return segment &&
           ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, image_bytes(image, address, 1),
                                               segment->span.address + segment->span.size - address,
                                               &decoded->instruction, decoded->operands));
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister which) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == which;
}

static enum outcome move_stack_pointer(const struct decoded *decoded, struct way *way) {
    const ZydisDecodedOperand *source = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    bool by_number = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (by_number && (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB)) {
        way->height += mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s : -source->imm.value.s;
        return GOES_ON;
    }
    bool from_frame_pointer =
        is_register(source, ZYDIS_REGISTER_RBP) ||
        (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.base == ZYDIS_REGISTER_RBP);
    return from_frame_pointer ? USES_FRAME_POINTER : DEAD_END;
}

// `target` is set for a conditional branch.
static enum outcome follow(const struct decoded *decoded, struct way *way, uint32_t *target) {
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const ZydisDecodedOperand *first = decoded->operands;
    way->address += instruction->length;
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_RET:
        return RETURNS;
    case ZYDIS_MNEMONIC_LEAVE:
        return USES_FRAME_POINTER;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_INT3:
        return DEAD_END;
    case ZYDIS_MNEMONIC_PUSH:
        way->height -= WORD;
        return GOES_ON;
    case ZYDIS_MNEMONIC_POP:
        if (is_register(first, ZYDIS_REGISTER_RBP))
            way->saved_frame_pointer = way->height;
        way->height += WORD;
        return GOES_ON;
    case ZYDIS_MNEMONIC_JMP:
        if (first->type != ZYDIS_OPERAND_TYPE_IMMEDIATE) // through the GOT it is a tail call
            return first->type == ZYDIS_OPERAND_TYPE_MEMORY && first->mem.base == ZYDIS_REGISTER_RIP
                       ? RETURNS
                       : DEAD_END;
        way->address += (uint32_t)first->imm.value.s;
        return GOES_ON;
    default:
        break;
    }
    if (instruction->meta.category == ZYDIS_CATEGORY_COND_BR) {
        *target = way->address + (uint32_t)first->imm.value.s;
        return BRANCHES;
    }
    bool writes =
        instruction->operand_count_visible && first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    way->sets_frame_pointer |= writes && is_register(first, ZYDIS_REGISTER_RBP);
    return writes && is_register(first, ZYDIS_REGISTER_RSP) ? move_stack_pointer(decoded, way)
                                                            : GOES_ON;
}

static bool conclude(enum outcome outcome, const struct way *way, struct unwind_rule *rule) {
    if (outcome == USES_FRAME_POINTER && !way->sets_frame_pointer) {
        *rule = rule_by_frame_pointer();
        return true;
    }
    if (outcome != RETURNS || way->height < 0 || way->height > LARGEST_FRAME)
        return false;
    *rule = rule_by_frame_size((uint32_t)way->height, false);
    if (way->saved_frame_pointer >= 0)
        rule->saved[rule->count++] = (struct saved_register){
            DWARF_FRAME_POINTER,
            {.offset = (int32_t)(way->saved_frame_pointer - way->height - WORD)}};
    return true;
}

bool rule_by_lookahead(const struct image *image, uint32_t address, struct unwind_rule *rule) {
    struct way ways[MOST_BRANCHES] = {{.address = address, .saved_frame_pointer = -1}};
    struct map seen = {0};
    bool found = false;
    for (size_t count = 1; count && !found && seen.count < MOST_INSTRUCTIONS;) {
        struct way *way = &ways[count - 1];
        struct decoded decoded;
        uint32_t target = 0, *visit = map_at(&seen, way->address, 0);
        enum outcome outcome = *visit == NONE && decode(image, way->address, &decoded)
                                   ? follow(&decoded, way, &target)
                                   : DEAD_END;
        *visit = 0;
        if (outcome == BRANCHES && count < MOST_BRANCHES) {
            ways[count++] = *way;
            way->address = target;
        }
        found = conclude(outcome, way, rule);
        count -= outcome > BRANCHES;
    }
    map_free(&seen);
    return found;
}
