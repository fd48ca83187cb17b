// A thread's registers and stack at one instant.
#ifndef TARE_UNWIND_STACK_MEMORY_H
#define TARE_UNWIND_STACK_MEMORY_H

#include "unwind/machine.h"

enum { STACK_COPY_SIZE = 16 << 10 };

// By DWARF's numbers. A blocked thread shows only its address and its stack pointer.
struct frame_registers {
    uint64_t values[DWARF_REGISTERS];
    uint32_t known; // a bit for each
};

enum { ALL_REGISTERS = (1 << DWARF_REGISTERS) - 1 };

static inline bool register_is_known(const struct frame_registers *registers, uint64_t number) {
    return number < DWARF_REGISTERS && registers->known >> number & 1;
}

struct stack_sample {
    uint32_t tid;
    uint64_t at_ns;
    struct frame_registers registers;
    // What lay from the stack pointer on, if the thread has run since. The rest is read from the
    // thread, and must then fit the copy.
    const uint8_t *copy;
    size_t copy_size;
};

struct stack_memory {
    const struct stack_sample *sample;
    bool left_copy; // something has been read from the thread itself
    uint64_t window_start;
    size_t window_size;
    uint8_t window[STACK_COPY_SIZE];
};

bool stack_word(struct stack_memory *memory, uint64_t address, uint64_t *word);

// Reads as much as is mapped, and returns how much that was.
size_t stack_read(uint32_t tid, uint64_t address, void *bytes, size_t size);

#endif
