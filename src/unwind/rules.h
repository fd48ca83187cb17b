// How to get from a frame to its caller's, at one instruction. Registers have DWARF's numbers.
#ifndef TARE_UNWIND_RULES_H
#define TARE_UNWIND_RULES_H

#include "unwind/code_files.h"

enum { SAVED_REGISTERS = 17 };

// A register's value plus an offset, or else the result of a DWARF expression.
struct formula {
    const Dwarf_Op *steps;
    uint32_t step_count;
    int32_t offset;
};

// Where the caller's value of a register lies. An offset counts from the canonical frame address.
struct saved_register {
    uint32_t number;
    struct formula place;
};

struct unwind_rule {
    bool outermost;   // there is no caller
    bool ends_signal; // the caller was interrupted, and made no call
    bool guessed;     // no table vouches for it
    uint8_t cfa_base; // the register that the canonical frame address counts from
    uint8_t count;
    struct formula cfa;
    struct saved_register saved[SAVED_REGISTERS];
};

// By .eh_frame, .debug_frame or Go's table. NULL where none has the address.
const struct unwind_rule *rule_at(struct code_file *file, uint32_t address);

// For an address that no table has, by reading on from it; or NULL.
const struct unwind_rule *rule_guessed_at(struct code_file *file, uint32_t address);

#endif
