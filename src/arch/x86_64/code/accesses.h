// How instructions use memory.
#ifndef TARE_CODE_ACCESSES_H
#define TARE_CODE_ACCESSES_H

#include "code/code.h"

// Whether it could be the first to touch a page: it has an operand in memory, or grows the stack.
bool may_fault(const struct code *code, const struct instruction *instruction);

// What becomes of an address that an instruction loads, in the straight line that follows.
struct address_use {
    bool is_read;                   // memory is read through it
    const struct instruction *call; // or it is the first or second argument of this call or jump
};

struct address_use follow_address(const struct code *code, const struct chunk *chunk,
                                  const struct instruction *loader);

#endif
