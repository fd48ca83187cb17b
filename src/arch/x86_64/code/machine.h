// All that the planner's passes know of the processor.
#ifndef TARE_CODE_MACHINE_H
#define TARE_CODE_MACHINE_H

#include "code/code.h"

enum { JUMP_SIZE = 5, SHORT_JUMP_SIZE = 2, SHORT_REACH = 127, PUSH_SIZE = 2 };

// What probes overwrite. No calling convention keeps them, but a compiler that can see a callee
// may.
enum scratch {
    SCRATCH_R10 = 1 << 0,
    SCRATCH_R11 = 1 << 1,
    SCRATCH_CARRY = 1 << 2,
    SCRATCH_STATUS = 1 << 3, // the other flags
    SCRATCH_REGISTERS = SCRATCH_R10 | SCRATCH_R11,
    SCRATCH_FLAGS = SCRATCH_CARRY | SCRATCH_STATUS,
    SCRATCH_SYSCALL = SCRATCH_R10, // holds an argument
    SCRATCH_CHAIN = SCRATCH_R10,   // a nested function finds its parent by it
};

enum relocation_use { RELOCATES_OTHER, RELOCATES_CONSTANT, RELOCATES_POINTER, RELOCATES_CALL };

// What the instructions before an indirect jump suggest.
enum jump_style {
    JUMP_BY_POINTER,
    JUMP_BY_OFFSET, // a base plus an entry, or marked as a switch
    JUMP_BY_INDEX,  // an entry of a table of pointers
};

enum relocation_use machine_relocation_use(uint64_t type);

struct decoder;
struct decoder *decoder_create(const struct image *image);
bool decode(struct decoder *decoder, const uint8_t *bytes, uint32_t available, uint32_t address,
            struct instruction *instruction);

// The slot of the GOT that a call or a jump goes through, directly or by way of the PLT; or NONE.
uint32_t machine_slot(const struct code *code, const struct instruction *branch);

enum jump_style machine_jump_style(const struct code *code, const struct chunk *chunk,
                                   const struct instruction *jump);

// A system call's number where the code just before it sets a constant, or NONE.
uint32_t machine_syscall_number(const struct code *code, const struct chunk *chunk,
                                const struct instruction *call);

// By how many bytes an instruction that `moves_stack` makes the stack grow, if that is constant.
bool machine_stack_growth(const struct code *code, const struct instruction *instruction,
                          int32_t *growth);

// Whether it subtracts a register from the stack pointer, as alloca does.
bool machine_allocates(const struct code *code, const struct instruction *instruction);

// Whether a stub can make this call as a jump.
bool machine_can_take_call(const struct code *code, const struct instruction *call);

#endif
