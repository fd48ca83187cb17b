// What the unwinder must know of the processor's frames and instructions.
#ifndef TARE_UNWIND_MACHINE_H
#define TARE_UNWIND_MACHINE_H

#include "elf/machine.h"
#include "process/registers.h"
#include "unwind/rules.h"

enum {
    DWARF_PC = 16,
    RED_ZONE = 128,
    // How many bytes of code the functions below look at.
    LONGEST_CALL = 7,
    PLT_ENTRY_SIZE = 11,
    EPILOGUE_SIZE = 9,
    PROLOGUE_SIZE = 96,
};

_Static_assert((int)SAVED_REGISTERS >= (int)DWARF_REGISTERS, "a rule may name every register");

struct unwind_rule rule_by_frame_pointer(void);

// `size` bytes lie below the return address. The caller's frame pointer may be the first of them.
struct unwind_rule rule_by_frame_size(uint32_t size, bool saves_frame_pointer);

// Recognises a prologue, an epilogue or the return from a signal. False for anything else.
bool rule_by_instructions(const uint8_t next[EPILOGUE_SIZE], bool interrupted,
                          struct unwind_rule *rule);

// How far a function's first instructions move the stack pointer down.
uint64_t prologue_depth(const uint8_t bytes[PROLOGUE_SIZE]);

struct branch {
    uint64_t target; // 0 unless the instruction names one
    bool indirect;   // the target is where the real one is kept
};

bool ends_with_call(const uint8_t bytes[LONGEST_CALL]);
struct branch call_ending_at(const uint8_t bytes[LONGEST_CALL], uint64_t end);

// The entry of the GOT that an entry of the PLT jumps through, or 0.
uint64_t plt_slot(const uint8_t bytes[PLT_ENTRY_SIZE], uint64_t address);

bool is_system_call(const uint8_t bytes[SYSCALL_SIZE]);

#endif
