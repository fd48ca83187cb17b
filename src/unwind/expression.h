// Evaluates the DWARF expressions of unwind tables, as signal frames and the PLT have them.
#ifndef TARE_UNWIND_EXPRESSION_H
#define TARE_UNWIND_EXPRESSION_H

#include "unwind/rules.h"
#include "unwind/stack_memory.h"

struct evaluation {
    const struct frame_registers *registers;
    struct stack_memory *memory;
    uint64_t cfa;
    uint64_t result;
    bool is_value; // or else the result is an address
};

// False if it needs a register or memory that is not known, or an operation that tables do not use.
bool evaluate(struct evaluation *evaluation, struct formula formula);

#endif
