// How instructions use memory.
#ifndef TARE_CODE_ACCESSES_H
#define TARE_CODE_ACCESSES_H

#include "code/code.h"

// Whether it could be the first to touch a page: it has an operand in memory, or grows the stack.
bool may_fault(const struct code *code, const struct instruction *instruction);

// Whether a call is known to read through its first two arguments.
typedef bool reader_test(const struct code *code, const struct instruction *call);

// Whether the address that an instruction puts in a register is soon read through.
bool address_is_read(const struct code *code, const struct chunk *chunk,
                     const struct instruction *loader, reader_test *reads);

#endif
