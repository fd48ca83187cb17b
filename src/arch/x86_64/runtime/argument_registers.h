#ifndef TARE_RUNTIME_ARGUMENT_REGISTERS_H
#define TARE_RUNTIME_ARGUMENT_REGISTERS_H

#include "runtime/machine.h"

static inline uint64_t saved_argument(const struct saved *saved, size_t index) {
    enum { IN_RCX = 3 }; // which system calls do not use, so it is kept under another name
    return index < IN_RCX    ? saved->argument[index]
           : index == IN_RCX ? saved->performed
                             : saved->later_argument[index - IN_RCX - 1];
}

// The runtime never uses vector registers, so they still hold what the program put there.
static inline void read_real_arguments(uint64_t (*values)[8]) {
    __asm__ volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
                     "movq %%xmm\\n, 8 * \\n(%1)\n"
                     ".endr"
                     : "=m"(*values)
                     : "r"(values));
}

#endif
