// The registers that a sample of perf_event_open(2) carries.
#ifndef TARE_RECORD_SAMPLE_EVENT_REGISTERS_H
#define TARE_RECORD_SAMPLE_EVENT_REGISTERS_H

#include "unwind/stack_memory.h"

#include <asm/perf_regs.h>

// From ax to ip, then from r8 to r15.
enum {
    EVENT_REGISTERS =
        ((1 << PERF_REG_X86_FLAGS) - 1) | ((1 << (PERF_REG_X86_R15 + 1)) - (1 << PERF_REG_X86_R8))
};

static inline struct frame_registers registers_of_event(const uint64_t words[DWARF_REGISTERS]) {
    static const uint8_t numbers[DWARF_REGISTERS] = {0, 3, 2,  1,  4,  5,  6,  7, DWARF_PC,
                                                     8, 9, 10, 11, 12, 13, 14, 15};
    struct frame_registers registers = {.known = ALL_REGISTERS};
    for (size_t i = 0; i < DWARF_REGISTERS; i++)
        registers.values[numbers[i]] = words[i];
    return registers;
}

#endif
