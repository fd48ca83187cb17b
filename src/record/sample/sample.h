// One sight of a thread: where it is, and enough of its stack to find a few callers.
#ifndef TARE_RECORD_SAMPLE_SAMPLE_H
#define TARE_RECORD_SAMPLE_SAMPLE_H

#include "process/tracee.h"

enum { STACK_WORDS = 128 };

struct sample {
    uint64_t address, stack_pointer, frame_pointer;
    size_t words; // how much of `stack` is known
    uint64_t stack[STACK_WORDS];
};

// For a thread that is stopped or blocked.
static inline void sample_read_stack(struct sample *moment, uint32_t tid) {
    bool known =
        tracee_read((pid_t)tid, moment->stack_pointer, moment->stack, sizeof moment->stack);
    moment->words = known ? STACK_WORDS : 0;
}

#endif
