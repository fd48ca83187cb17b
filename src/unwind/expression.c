#include "unwind/expression.h"

#include <dwarf.h>

enum { DEPTH = 16, WORD_BITS = 64 };

struct operands {
    uint64_t values[DEPTH];
    size_t count;
};

static bool push(struct operands *operands, uint64_t value) {
    if (operands->count == DEPTH)
        return false;
    operands->values[operands->count++] = value;
    return true;
}

static bool push_register(const struct evaluation *evaluation, struct operands *operands,
                          uint64_t number, uint64_t offset) {
    return register_is_known(evaluation->registers, number) &&
           push(operands, evaluation->registers->values[number] + offset);
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right) {
    switch (operation) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_or:
        *left |= right;
        return true;
    case DW_OP_shl:
        *left <<= right % WORD_BITS;
        return true;
    case DW_OP_shr:
        *left >>= right % WORD_BITS;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_lt:
        *left = (int64_t)*left < (int64_t)right;
        return true;
    default:
        return false;
    }
}

static bool change_top(struct evaluation *evaluation, struct operands *operands,
                       const Dwarf_Op *step) {
    uint64_t *top = &operands->values[operands->count - 1];
    switch (step->atom) {
    case DW_OP_deref:
        return stack_word(evaluation->memory, *top, top);
    case DW_OP_plus_uconst:
        *top += step->number;
        return true;
    case DW_OP_dup:
        return push(operands, *top);
    case DW_OP_drop:
        operands->count--;
        return true;
    case DW_OP_stack_value:
        return evaluation->is_value = true;
    default:
        return --operands->count && combine(step->atom, top - 1, *top);
    }
}

static bool take_step(struct evaluation *evaluation, struct operands *operands,
                      const Dwarf_Op *step) {
    switch (step->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(operands, (uint64_t)step->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(operands, step->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(evaluation, operands, (uint64_t)step->atom - DW_OP_breg0,
                             step->number);
    case DW_OP_bregx:
        return push_register(evaluation, operands, step->number, step->number2);
    case DW_OP_regx:
        evaluation->is_value = true;
        return push_register(evaluation, operands, step->number, 0);
    case DW_OP_call_frame_cfa:
        return push(operands, evaluation->cfa);
    default:
        return operands->count && change_top(evaluation, operands, step);
    }
}

bool evaluate(struct evaluation *evaluation, struct formula formula) {
    struct operands operands = {0};
    evaluation->is_value = false;
    for (uint32_t i = 0; i < formula.step_count; i++)
        if (!take_step(evaluation, &operands, &formula.steps[i]))
            return false;
    evaluation->result = operands.count ? operands.values[operands.count - 1] : 0;
    return operands.count;
}
